#include "connectors/postgres/indexes.h"

#include "connectors/postgres/replica_identity.h"
#include "dialects/postgresql.h"
#include "dialects/sql.h"

namespace rowferry::postgres {
namespace {

// IF NOT EXISTS would also skip an index whose name another table has taken.
std::string unless_indexed(const Table& table, const std::string& condition,
                           const std::string& statement) {
  const std::string block = fmt::format(
      "BEGIN IF NOT EXISTS (SELECT FROM pg_index WHERE indrelid = {}::regclass AND {}) THEN {}; "
      "END IF; END",
      quoted(sql::name(table.name), '\''), condition, statement);
  return "DO " + quoted(block, '\'') + ";";
}

}  // namespace

std::string create_missing_index(const Table& table, const Index& index) {
  const std::string name = sql::name(TableName{table.name.schema, index.name});
  return unless_indexed(table,
                        fmt::format("indexrelid = to_regclass({}) AND indisunique = {}",
                                    quoted(name, '\''), index.unique),
                        postgresql::create_index(table, index));
}

std::string index_statements(const Table& table, SchemaStep step) {
  const bool is_about_unique = step != SchemaStep::add_key_and_plain_indexes;
  std::string all;
  if (is_about_unique && std::ranges::none_of(table.indexes, &Index::unique)) return all;
  if (step == SchemaStep::drop_unique_indexes) {
    all = suspend_replica_identity(table.name, false) + ";" +
          joined(postgresql::statements(table, step), ";") + ";";
  } else {
    if (!is_about_unique && !table.is_keyless())
      all = unless_indexed(table, "indisprimary", postgresql::add_primary_key(table));
    for (const Index& index : table.indexes)
      if (index.unique == is_about_unique) all += create_missing_index(table, index);
  }
  return is_about_unique ? all + restore_replica_identity(table.name) + ";" : all;
}

}  // namespace rowferry::postgres
