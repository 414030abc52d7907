#include "dialects/sqlite.h"

#include "dialects/sql.h"

namespace rowferry::sqlite {
namespace {

// Tables are STRICT, so that SQLite converts nothing behind our back.
StoredType column_type(const Type& source, bool /*in_key*/) {
  switch (source.kind) {
    case Kind::bits:
      if (source.size == 64) return {"ANY", {Kind::unsigned64}};
      [[fallthrough]];
    case Kind::boolean:
    case Kind::integer: return {"INTEGER", {Kind::integer, 64}};
    // An integer below 2^63, and its digits as text from there on.
    case Kind::unsigned64: return {"ANY", {Kind::unsigned64}};
    // A REAL column would drop the sign of -0.
    case Kind::float32:
    case Kind::float64: return {"ANY", {Kind::float64}};
    case Kind::bytes:
    case Kind::geometry: return {"BLOB", {Kind::bytes}};
    case Kind::decimal:  // A REAL would round it.
    case Kind::text:
    case Kind::enumeration:
    case Kind::label_set:
    case Kind::json:
    case Kind::uuid:
    case Kind::inet:
    case Kind::date:
    case Kind::datetime:
    case Kind::timestamp:
    case Kind::duration:
    case Kind::time:
    case Kind::period:
    case Kind::list:
    case Kind::set:
    case Kind::map:
    case Kind::tuple:
    case Kind::record:
    case Kind::vector: return {"TEXT", {Kind::text}};
  }
  std::unreachable();
}

bool is_reserved(NameOf what, std::string_view name) {
  const std::string lowered = lower_case(name);
  // `_rowid_` is how we address a row of a table without a key.
  if (what == NameOf::column) return lowered == "_rowid_";
  return lowered.starts_with("sqlite_") || lowered == "_rowferry";
}

std::string create_table(const Table& table) {
  // SQLite cannot add a key later.
  const std::string key =
      table.is_keyless() ? "" : fmt::format(", PRIMARY KEY ({})", sql::key_names(table));
  return fmt::format("CREATE TABLE {} ({}{}) STRICT", sql::name(table.name),
                     sql::column_definitions(table), key);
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

const Dialect& dialect() {
  static constexpr Dialect sqlite{
      .name = "sqlite",
      .column_type = column_type,
      .has_schemas = false,
      .names_ignore_case = true,
      .max_name_bytes = 1024,
      .is_reserved = is_reserved,
      .text_holds_nul = true,
  };
  return sqlite;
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

}  // namespace rowferry::sqlite
