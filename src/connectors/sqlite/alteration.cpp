#include "connectors/sqlite/alteration.h"

#include "connectors/sqlite/values.h"
#include "dialects/alterations.h"
#include "dialects/sql.h"
#include "dialects/sqlite.h"

namespace rowferry::sqlite {
namespace {

Result<void> rename(Database& database, const std::string& from, const std::string& to) {
  return database.execute(
      fmt::format("ALTER TABLE {} RENAME TO {}", sql::name(from), sql::name(to)));
}

Result<void> add_column(Database& database, const Table& table, const Column& column, Cell fill) {
  const std::string name = sql::name(table.name);
  TRY(database.execute(fmt::format("ALTER TABLE {} ADD COLUMN {} {}", name, sql::name(column.name),
                                   column.native_type)));
  if (fill.is_null()) return {};
  Statement update =
      TRY(database.prepare(fmt::format("UPDATE {} SET {} = ?", name, sql::name(column.name))));
  std::string scratch;
  TRY(update.bind(0, to_value(column.type.kind, fill, scratch)));
  return update.step().transform([](bool /*has_row*/) {});
}

// SQLite cannot change a column's NOT NULL in place.
Result<void> rebuild(Database& database, const Table& table) {
  const auto indexes_and_triggers = TRY(database.query(
      "SELECT sql FROM sqlite_schema WHERE type IN ('index', 'trigger') AND sql IS NOT NULL "
      "AND tbl_name = ? COLLATE NOCASE",
      {table.name.name}));
  Table fresh = table;
  fresh.name.name = "_rowferry_rebuilt";
  TRY(take_step(database, fresh, SchemaStep::create));
  TRY(database.execute(fmt::format("INSERT INTO {0} ({1}) SELECT {1} FROM {2}",
                                   sql::name(fresh.name), sql::written_names(table),
                                   sql::name(table.name))));
  TRY(take_step(database, table, SchemaStep::drop));
  // Otherwise a view of the table would stand in the way.
  TRY(database.execute("PRAGMA legacy_alter_table = ON"));
  TRY(rename(database, fresh.name.name, table.name.name));
  for (const auto& row : indexes_and_triggers) TRY(database.execute(row[0]));
  return database.execute("PRAGMA legacy_alter_table = OFF");
}

}  // namespace

Result<void> take_step(Database& database, const Table& table, SchemaStep step) {
  for (const std::string& statement : statements(table, step)) TRY(database.execute(statement));
  return {};
}

Result<bool> has_users_columns(Database& database, const Table& table) {
  return TRY(database.query("SELECT 1 FROM pragma_table_xinfo(?)", {table.name.name})).size() >
         table.all_columns().size();
}

Result<void> alter_table(Database& database, const Alteration& alteration) {
  const auto& [before, after, fills, converted] = alteration;
  for (const Index& index : sql::with_indexes_not_in(before, after).indexes)
    TRY(database.execute("DROP INDEX IF EXISTS " + sql::name(index.name)));
  if (before.name != after.name) {  // By way of another name, as the two may differ only in case.
    TRY(rename(database, before.name.name, "_rowferry_renamed"));
    TRY(rename(database, "_rowferry_renamed", after.name.name));
  }
  for (const std::string& statement : sql::drop_and_rename_columns(alteration))
    TRY(database.execute(statement));
  for (const auto& [column, fill] : fills)
    TRY(add_column(database, after, after.columns[column], Cell(fill.data())));
  const bool rebuilds = std::ranges::any_of(after.columns, [&](const Column& column) {
    const Column* const was = before.counterpart(column);
    return column.nullable != (was == nullptr || was->nullable);
  });
  if (rebuilds) {
    if (TRY(has_users_columns(database, after)))
      return fail(Fault::unsafe,
                  "{} must be rebuilt, which would lose the columns that you have added",
                  after.name.text());
    TRY(rebuild(database, after));
  }
  const Table indexed = sql::with_indexes_not_in(after, before);
  TRY(take_step(database, indexed, SchemaStep::add_key_and_plain_indexes));
  TRY(take_step(database, indexed, SchemaStep::add_unique_indexes));
  return after.computed.empty() ? Result<void>() : database.execute(sql::try_computed(after));
}

}  // namespace rowferry::sqlite
