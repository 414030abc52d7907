#include "dialects/sqlite.h"

#include "dialects/sql.h"
#include "dialects/systems/sqlite.h"

namespace rowferry::sqlite {
namespace {

std::string create_table(const Table& table) {
  // SQLite cannot add a key later.
  const std::string key = table.is_keyless() ? "" : "PRIMARY KEY (" + sql::key_names(table) + ")";
  return fmt::format("CREATE TABLE {} ({}) STRICT", sql::name(table.name),
                     sql::column_definitions(table, key));
}

std::string create_index(const Table& table, const Index& index) {
  const std::string parts = joined(index.parts, ", ", [&](const IndexPart& part) {
    std::string text = sql::name(table.columns[part.column].name);
    if (part.prefix != 0 && index.unique)
      text = fmt::format("substr({}, 1, {})", text, part.prefix);
    return text + (part.descending ? " DESC" : "");
  });
  return fmt::format("CREATE {}INDEX {} ON {} ({})", index.unique ? "UNIQUE " : "",
                     sql::name(index.name), sql::name(table.name), parts);
}

}  // namespace

const Dialect& dialect() { return systems::sqlite3; }

bool is_reserved(NameOf what, std::string_view name) {
  const std::string lowered = lower_case(name);
  // `_rowid_` is how we address a row of a table without a key.
  if (what == NameOf::column) return lowered == "_rowid_";
  return lowered.starts_with("sqlite_") || lowered == "_rowferry";
}

// Follows SQLite's rules for a column's affinity, in their order.
std::optional<Type> stored_type(std::string_view declared, bool strict_table, const Type& wanted) {
  const std::string type = lower_case(declared);
  if (type.contains("int")) return Type{Kind::integer, 64};
  if (type.contains("char") || type.contains("clob") || type.contains("text"))
    return Type{Kind::text};
  if (strict_table && type == "blob") return Type{Kind::bytes};
  if (type.empty() || type.contains("blob") || (strict_table && type == "any")) return wanted;
  if (type.contains("real") || type.contains("floa") || type.contains("doub"))
    return Type{.kind = Kind::float64, .holds_negative_zero = false};
  // NUMERIC affinity turns text that looks like a number into one, which may round it.
  if (wanted.kind == Kind::integer || wanted.kind == Kind::bytes) return wanted;
  return std::nullopt;
}

std::vector<std::string> statements(const Table& table, SchemaStep step) {
  std::vector<std::string> all;
  switch (step) {
    case SchemaStep::create: return {create_table(table)};
    case SchemaStep::drop: return {"DROP TABLE IF EXISTS " + sql::name(table.name)};
    case SchemaStep::truncate: return {"DELETE FROM " + sql::name(table.name)};
    case SchemaStep::add_key_and_plain_indexes:
    case SchemaStep::add_unique_indexes:
      for (const Index& index : table.indexes) {
        if (index.unique == (step == SchemaStep::add_unique_indexes))
          all.push_back(create_index(table, index));
      }
      return all;
    case SchemaStep::drop_unique_indexes:
      for (const Index& index : table.indexes)
        if (index.unique) all.push_back("DROP INDEX IF EXISTS " + sql::name(index.name));
      return all;
  }
  std::unreachable();
}

std::vector<std::string> definition(const Table& table) {
  std::vector<std::string> all;
  for (const SchemaStep step : steps_to_create) all.append_range(statements(table, step));
  return all;
}

}  // namespace rowferry::sqlite
