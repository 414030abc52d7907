#include "connectors/bigtable/writer.h"

#include "connectors/bigtable/changes.h"
#include "dialects/cassandra.h"
#include "dialects/sql.h"
#include "formats/cql/syntax/parser.h"

namespace rowferry::bigtable {
namespace {

class BigtableWriter final : public Writer {
 public:
  BigtableWriter(Database& database, JobRow& job, FreshTables& fresh, std::stop_token stop)
      : database_(database),
        store_(database.store().until(std::move(stop))),
        job_(job),
        fresh_(fresh) {}

  Result<void> evolve(const Table& given, SchemaStep step) override {
    Table table = given;
    table.name = full_name(database_, given.name);
    table.indexes.clear();
    const std::vector<std::string> statements = cassandra::statements(table, step);
    if (statements.empty()) return {};
    // DDL takes effect at once, so a process that has lost the job must stop before it.
    TRY(job_.commit({}));
    if (step == SchemaStep::create) TRY(create_keyspace_and_types(table));
    if (step != SchemaStep::truncate) {
      TRY(change_schema(statements[0]));
    } else if (const TableRef stored = TRY(database_.catalog().refresh())->find_table(table.name)) {
      TRY(store_->drop_rows(stored->path));
    }
    fresh_.add(table.id);
    return {};
  }

  Result<void> alter(const Alteration& given) override {
    Alteration alteration = given;
    for (Table* const table : {&alteration.before, &alteration.after}) {
      table->name = full_name(database_, table->name);
      table->indexes.clear();
    }
    TRY(job_.commit({}));
    if (!alteration.fills.empty()) TRY(create_keyspace_and_types(alteration.after));
    for (const std::string& statement : cassandra::statements(alteration))
      TRY(change_schema(statement));
    return {};
  }

  Result<void> load(const Table& table, const Batch& rows) override {
    return write(table, rows, false);
  }
  Result<void> apply(const Table& table, const Batch& changes) override {
    return write(table, changes, true);
  }
  Result<void> commit(const StateUpdate& progress) override { return job_.commit(progress); }

 private:
  Result<void> change_schema(const std::string& text) {
    cql::SchemaStatement statement =
        std::get<cql::SchemaStatement>(TRY(cql::parse_statement(text)).body);
    // Only the options that mean something here are carried over.
    if (statement.object == cql::Object::table) {
      std::erase_if(statement.definition.options, [](const auto& option) {
        return option.first != "comment" && option.first != "default_time_to_live" &&
               option.first != "gc_grace_seconds";
      });
    }
    TRY(database_.catalog().apply(statement));
    return {};
  }

  Result<void> create_keyspace_and_types(const Table& table) {
    const std::string& keyspace = table.name.schema;
    TRY(change_schema(fmt::format("CREATE KEYSPACE IF NOT EXISTS {} WITH replication = {}",
                                  sql::name(keyspace), usual_replication)));
    for (const Type* const type : cassandra::user_types_of(table)) {
      TRY(change_schema(cassandra::create_type(keyspace, *type)));
      const std::shared_ptr<const Schema> schema = database_.catalog().current();
      const Keyspace* const stored = schema->find_keyspace(keyspace);
      if (stored == nullptr ||
          !same_values(cql::parse_type(sql::name(type->name), stored->entry.types).value_or(Type()),
                       *type))
        return cassandra::has_other_fields(keyspace, *type);
    }
    return {};
  }

  Result<void> write(const Table& table, const Batch& rows, bool replaces) {
    const BoundTable bound = TRY(BoundTable::of(database_, *store_, table));
    const auto changes =
        table.has_stamps
            ? stamped_changes(bound, rows, !replaces && fresh_.contains(table.id))
            : plain_changes(bound, rows, TRY(job_.take_write_times(rows.rows())), replaces);
    const Result<void> written =
        changes.and_then([&](const auto& all) { return bound.rows().write(all); });
    if (!written) return within(table.name.text(), written.error());
    return {};
  }

  Database& database_;
  std::shared_ptr<const Store> store_;
  JobRow& job_;
  FreshTables& fresh_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(Database& database, JobRow& job, FreshTables& fresh,
                                    std::stop_token stop) {
  return std::make_unique<BigtableWriter>(database, job, fresh, std::move(stop));
}

}  // namespace rowferry::bigtable
