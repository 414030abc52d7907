#include "connectors/mysql/log/history.h"

#include "connectors/mysql/log/revision.h"
#include "formats/mysql/ddl/columns.h"
#include "formats/mysql/ddl/tables.h"
#include "formats/mysql/definitions.h"

namespace rowferry::mysql {
namespace {

using Effect = Statement::Effect;
using Draft = Revision::Draft;

class Interpreter {
 public:
  Interpreter(FollowedTables& tables, std::map<std::string, ddl::Encoding>& databases,
              const Statement& statement, const binlog::Query& query, const Place& place)
      : tables_(tables),
        databases_(databases),
        statement_(statement),
        query_(query),
        place_(place),
        in_(statement.body),
        revision_(tables, place, query.mode.is_strict && !statement.ignores_errors) {}

  Result<std::vector<TableChange>> run() {
    const std::vector<TableName>& names = statement_.tables;
    switch (statement_.effect) {
      case Effect::creates_table: TRY(create(names[0])); break;
      case Effect::alters_table:
      case Effect::creates_index:
      case Effect::drops_index: TRY(alter(names[0])); break;
      case Effect::renames_tables:
        for (std::size_t i = 0; i + 1 < names.size(); i += 2)
          revision_.put(names[i + 1], revision_.take(names[i]));
        break;
      case Effect::drops_tables:
        for (const TableName& name : names) revision_.take(name);
        break;
      case Effect::truncates_table: revision_.edit(names[0]).is_emptied = true; break;
      case Effect::repairs_tables:
        for (const TableName& name : names) repair(revision_.edit(name));
        break;
      case Effect::defines_database: TRY(define_database()); break;
      case Effect::drops_database: drop_database(); break;
      default: break;
    }
    return revision_.finish();
  }

 private:
  static void repair(Draft& draft) {
    if (draft.was != nullptr && !draft.was->table().has_snapshots)
      draft.lost = "REPAIR TABLE may have removed rows";
  }

  void drop_database() {
    for (const FollowedTable* const table : tables_.in_database(statement_.name))
      revision_.take(table->table().name);
    databases_.erase(statement_.name);
  }

  Result<void> define_database() {
    if (statement_.replaces) drop_database();
    ddl::Encoding given;
    while (!in_.at_end())
      if (!ddl::read_encoding(in_, given).value_or(false)) in_.take();
    const bool is_new = Lexer(query_.sql, query_.mode).peek().is("CREATE");
    if (statement_.may_be_idle || (!is_new && given.within({}).charset.empty())) return {};
    databases_[statement_.name] =
        given.within(TRY(tables_.informant().encoding_of_collation(query_.server_collation)));
    for (const FollowedTable* const table : tables_.in_database(statement_.name)) {
      if (table->table().traits.contains(trait::encoding_is_presumed))
        revision_.edit(table->table().name).lost = "its database has had another character set";
    }
    return {};
  }

  // For publishing, a table's map will do instead.
  Result<void> judge(Result<void> read, const TableName& name, Draft& draft) {
    if (read)
      read = in_.at_statement_end() ? Result<void>() : in_.expected("the end of the statement");
    if (read || read.error().fault == Fault::unreachable) return read;
    draft.definition = ddl::TableDefinition{.is_opaque = true};
    if (tables_.purpose() == Purpose::publish || draft.was == nullptr ||
        tables_.is_doubtful(draft.was->table().id, place_))
      return {};
    return fail(Fault::unsafe, "a statement about {} cannot be understood: {}: {}", name.text(),
                read.error().message, first_bytes(query_.sql, 300))
        .hint("nothing of it has been applied; resync the table with --recopy {}", name.text());
  }

  Result<void> create(const TableName& name) {
    const FollowedTable* const namesake = tables_.find(name);
    if (statement_.may_be_idle && namesake != nullptr && namesake->from()) return {};
    if (statement_.replaces || (namesake != nullptr && namesake->from())) revision_.take(name);
    Draft draft;
    if (tables_.admits(name, place_)) TRY(judge(read_new_table(name, draft), name, draft));
    // The job may lack a table that is there, with its rows.
    if (statement_.may_be_idle && tables_.purpose() == Purpose::replicate) draft.definition.reset();
    revision_.put(name, std::move(draft));
    return {};
  }

  Result<void> read_new_table(const TableName& name, Draft& draft) {
    const bool is_enclosed = in_.accept_all({"(", "LIKE"});
    if (is_enclosed || in_.accept("LIKE")) {
      const FollowedTable* const model =
          tables_.find(in_.take_table_name(query_.database).value_or(TableName()));
      if (model != nullptr && model->is_active(place_) &&
          !tables_.is_doubtful(model->table().id, place_)) {
        draft.definition = ddl::like(ddl::TableDefinition::of(model->table()));
        draft.is_presumed = model->table().traits.contains(trait::encoding_is_presumed);
      }
      return is_enclosed ? in_.expect(")") : Result<void>();
    }
    const auto known = databases_.find(name.schema);
    const ddl::Encoding outer = known != databases_.end()
                                    ? known->second
                                    : TRY(tables_.informant().encoding_of_database(name.schema));
    const ddl::TableDefinition& table = draft.definition.emplace(TRY(ddl::read_table(in_, outer)));
    draft.is_presumed = known == databases_.end() && table.encoding.charset == outer.charset;
    return {};
  }

  Result<void> alter(const TableName& name) {
    // An index changes nothing that a cascade from a table depends on.
    Draft draft = revision_.take(name, statement_.effect == Effect::alters_table);
    if (draft.was != nullptr) {
      ddl::TableDefinition& table =
          draft.definition.emplace(ddl::TableDefinition::of(draft.was->table()));
      if (!table.is_opaque) TRY(judge(read_change(table), name, draft));
      if (statement_.ignores_errors) draft.lost = "ALTER IGNORE may have removed rows";
    }
    const std::vector<TableName>& names = statement_.tables;
    if (statement_.renames || draft.was != nullptr)
      revision_.put(statement_.renames ? names.back() : name, std::move(draft));
    if (statement_.renames || names.size() < 2) return {};
    Draft partner = revision_.take(names[1]);
    partner.lost = "it has been exchanged with a partition";
    revision_.put(names[1], std::move(partner));
    return {};
  }

  Result<void> read_change(ddl::TableDefinition& table) {
    if (statement_.effect == Effect::creates_index) {
      return ddl::read_index(in_, [&]() -> Result<ddl::TableDefinition*> {
        in_.take_table_name("");
        return &table;
      });
    }
    if (statement_.effect == Effect::alters_table)
      return ddl::read_alterations(in_, table, query_.database).transform([](auto&&) {});
    const Token index = in_.take();
    in_.skip_statement();
    return ddl::drop_index(in_, index, statement_.may_be_idle, table);
  }

  FollowedTables& tables_;
  std::map<std::string, ddl::Encoding>& databases_;
  const Statement& statement_;
  const binlog::Query& query_;
  const Place& place_;
  TokenReader in_;
  Revision revision_;
};

}  // namespace

Result<std::vector<TableChange>> SchemaHistory::apply(const Statement& statement,
                                                      const binlog::Query& query,
                                                      const Place& place) {
  return Interpreter(tables_, databases_, statement, query, place).run();
}

}  // namespace rowferry::mysql
