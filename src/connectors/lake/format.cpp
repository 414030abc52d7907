#include "connectors/lake/format.h"

#include "dialects/types.h"
#include "model/stamps.h"
#include "model/target.h"

namespace rowferry::lake {

std::string Traits::name_of(const Type& type) const {
  for (const TypeName& name : type_names) {
    const Type named = named_type(dialect, name.spark).value_or(StoredType()).type;
    if (named.kind == type.kind && (type.kind != Kind::integer || named.size >= type.size))
      return std::string(name.own);
  }
  return fmt::format("decimal({},{})", type.size, type.scale);
}

Result<void> Traits::set_type(Column& column, std::string_view name, const TableName& table) const {
  const auto listed = std::ranges::find(type_names, name, &TypeName::own);
  std::string_view spelling = name.starts_with("decimal") ? name : "";
  if (listed != type_names.end()) spelling = listed->spark;
  const std::optional<StoredType> stored = named_type(dialect, spelling);
  if (!stored)
    return cannot_write(table, fmt::format("its column {} is of another type", column.name));
  column.type = stored->type;
  column.native_type = stored->native_type;
  return {};
}

Result<void> Warehouse::check_vacant(const TableName& name, std::string_view format) const {
  if (TRY(of(name).files(true)).empty()) return {};
  return fail(Fault::unsafe, "{} has files, but is no {} table", of(name).location(), format)
      .hint("empty that folder, or choose another path");
}

std::int64_t millis_now() { return wall_clock_micros() / 1000; }

Failure table_exists(const TableName& name) {
  return fail(Fault::unsafe, "the target already has a table {}", name.text());
}

Failure cannot_write(const TableName& name, std::string_view reason) {
  return fail(Fault::unsafe, "rowferry cannot use the target's table {}: {}", name.text(), reason)
      .hint("{}", change_or_drop);
}

}  // namespace rowferry::lake
