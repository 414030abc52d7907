#include "connectors/postgres/alteration.h"

#include "connectors/postgres/job_table.h"
#include "dialects/alterations.h"
#include "dialects/postgresql.h"
#include "dialects/sql.h"
#include "formats/postgres/binary_values.h"

namespace rowferry::postgres {
namespace {

Result<void> rename(Connection& connection, const TableName& from, const TableName& to) {
  if (from.schema != to.schema) {
    TRY(create_schema(connection, to.schema));
    TRY(connection.execute(
        fmt::format("ALTER TABLE {} SET SCHEMA {}", sql::name(from), sql::name(to.schema))));
  }
  if (from.name == to.name) return {};
  return connection.execute(fmt::format("ALTER TABLE {} RENAME TO {}",
                                        sql::name(TableName{to.schema, from.name}),
                                        sql::name(to.name)));
}

// As the server itself writes it.
Result<std::string> literal(Connection& connection, const Column& column, Cell cell) {
  const TextRows type = TRY(connection.query("SELECT $1::regtype::oid", {column.native_type}));
  Buffer value;
  ValueCodec(column).encode(cell, value);
  const BinaryParameter parameter{parse_number<std::uint32_t>(type[0][0]).value_or(0),
                                  value.view().substr(4)};
  std::string text;
  TRY(connection.fetch("SELECT quote_literal(format('%s', $1))", {&parameter, 1},
                       [&](const BinaryRow& row) {
                         text = row[0].value_or("");
                         return Result<void>();
                       }));
  return text;
}

// A default fills the rows without rewriting the table.
Result<void> add_column(Connection& connection, const std::string& alter, const Column& column,
                        Cell fill) {
  const std::string name = sql::name(column.name);
  const std::string add = fmt::format("{} ADD COLUMN {} {}{}", alter, name, column.native_type,
                                      column.nullable ? "" : " NOT NULL");
  if (fill.is_null()) return connection.execute(add);
  const std::string value = TRY(literal(connection, column, fill));
  return connection.execute(
      fmt::format("{} DEFAULT {}; {} ALTER COLUMN {} DROP DEFAULT", add, value, alter, name));
}

}  // namespace

Result<void> alter_table(Connection& connection, const Alteration& alteration) {
  const auto& [before, after, fills, converted] = alteration;
  for (const Index& index : sql::with_indexes_not_in(before, after).indexes)
    TRY(connection.execute("DROP INDEX IF EXISTS " +
                           sql::name(TableName{before.name.schema, index.name})));
  TRY(rename(connection, before.name, after.name));
  for (const std::string& statement : sql::drop_and_rename_columns(alteration))
    TRY(connection.execute(statement));
  const std::string alter = "ALTER TABLE " + sql::name(after.name);
  for (const Column& column : after.columns) {
    const Column* const was = before.counterpart(column);
    const std::string change = alter + " ALTER COLUMN " + sql::name(column.name);
    if (was != nullptr && was->native_type != column.native_type)
      TRY(connection.execute(change + " TYPE " + column.native_type));
    if (was != nullptr && was->nullable != column.nullable)
      TRY(connection.execute(change + (column.nullable ? " DROP" : " SET") + " NOT NULL"));
  }
  for (const auto& [column, fill] : fills)
    TRY(add_column(connection, alter, after.columns[column], Cell(fill.data())));
  for (const Index& index : sql::with_indexes_not_in(after, before).indexes)
    TRY(connection.execute(postgresql::create_index(after, index)));
  if (after.computed.empty()) return {};
  return connection.execute(sql::try_computed(after));
}

}  // namespace rowferry::postgres
