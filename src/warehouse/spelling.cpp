#include "warehouse/spelling.h"

#include "dialects/types.h"
#include "model/text.h"

namespace rowferry::warehouse {

std::string name(const Vendor& vendor, std::string_view identifier) {
  return quoted(identifier, vendor.dialect.syntax.quote);
}

std::string name(const Vendor& vendor, const TableName& table) {
  return (table.schema.empty() ? "" : name(vendor, table.schema) + ".") + name(vendor, table.name);
}

std::string qualifier(const Vendor& vendor, const TableName& table) {
  return vendor.qualifies_in_full ? name(vendor, table) : name(vendor, table.name);
}

std::string literal(const Vendor& vendor, std::string_view text) {
  if (!vendor.escapes_by_backslash) return std::string(vendor.literal_prefix) + quoted(text, '\'');
  std::string escaped = "'";
  for (const char letter : text) {
    if (letter == '\'' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return escaped + "'";
}

std::string names_of(const Vendor& vendor, const std::vector<Column>& columns,
                     std::string_view prefix) {
  return joined(columns, ", ", [&](const Column& column) {
    return std::string(prefix) + name(vendor, column.name);
  });
}

std::string selected(const Vendor& vendor, const std::vector<Column>& columns,
                     std::string_view prefix) {
  return joined(columns, ", ", [&](const Column& column) {
    const Kind kind = column.type.kind;
    const std::string_view usual =
        kind == Kind::time || kind == Kind::datetime ? vendor.selected_clock : "{}";
    return filled(kind == Kind::timestamp ? vendor.selected_timestamp : usual,
                  std::string(prefix) + name(vendor, column.name));
  });
}

TableName own_table(const Vendor& vendor, std::string_view name) {
  return {std::string(vendor.own_schema),
          (vendor.own_schema.empty() ? "_rowferry_" : "") + std::string(name)};
}

std::string drop_statement(const Vendor& vendor, const TableName& table) {
  return filled(vendor.schema.drop_table, fmt::arg("table", name(vendor, table)));
}

Column listed_column(const Vendor& vendor, std::string name, std::string_view spelling,
                     bool nullable) {
  const std::string lowered = lower_case(spelling);
  if (lowered.starts_with("array(") && lowered.ends_with(')')) {
    std::string_view inner = std::string_view(lowered).substr(6, lowered.size() - 7);
    for (const std::string_view ending : {" not null", " null"})
      if (inner.ends_with(ending)) inner.remove_suffix(ending.size());
    const std::optional<StoredType> element = named_type(vendor.dialect, inner);
    if (!element) return Column{.name = std::move(name)};
    return Column{.name = std::move(name),
                  .type = {.kind = Kind::list, .elements = {element->type}},
                  .nullable = nullable,
                  .native_type = std::string(spelling)};
  }
  const auto alias = std::ranges::find(vendor.aliases, lowered, &Alias::listed);
  const std::optional<StoredType> stored =
      named_type(vendor.dialect, alias == vendor.aliases.end() ? spelling : alias->spelling);
  if (!stored) return Column{.name = std::move(name)};
  return Column{.name = std::move(name),
                .type = stored->type,
                .nullable = nullable,
                .native_type = stored->native_type};
}

}  // namespace rowferry::warehouse
