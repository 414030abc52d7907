#include "formats/mysql/ddl/effects.h"

#include "formats/mysql/ddl/defaults.h"

namespace rowferry::mysql::ddl {
namespace {

bool holds_whole(const Type& from, const Type& to) {
  const bool is_unsigned = from.is_unsigned || from.kind == Kind::unsigned64;
  const std::uint32_t bits = from.kind == Kind::unsigned64 ? 64 : from.size;
  if (to.kind == Kind::unsigned64) return is_unsigned;
  if (to.kind != Kind::integer) return false;
  return is_unsigned == to.is_unsigned ? to.size >= bits : is_unsigned && to.size > bits;
}

bool holds_length(const Type& from, const Type& to) {
  if (to.padded && (!from.padded || (to.kind == Kind::bytes && to.size != from.size))) return false;
  if (to.size != 0) return from.size != 0 && to.size >= from.size;
  const std::uint64_t bytes = from.max_bytes != 0 ? from.max_bytes : from.size;
  // Beyond UTF-8, max_bytes is three times what the column takes in its own character set.
  return to.max_bytes == 0 || (bytes != 0 && to.max_bytes >= bytes * (from.size != 0 ? 3 : 1));
}

bool keeps_values(const Column& before, const Column& after) {
  const Type& from = before.type;
  const Type& to = after.type;
  const bool is_to_unicode = after.charset == "utf8mb4" && from.size != 0 &&
                             (before.charset.starts_with("utf8") || before.charset == "latin1");
  if (before.charset != after.charset && !is_to_unicode) return false;
  if (before.native_type == after.native_type) return true;
  if (before.native_type.starts_with("year") != after.native_type.starts_with("year")) return false;
  if (from.kind == Kind::integer || from.kind == Kind::unsigned64) return holds_whole(from, to);
  if (from.kind != to.kind) return false;
  if (from.kind == Kind::text || from.kind == Kind::bytes) return holds_length(from, to);
  if (from.kind == Kind::decimal) {
    return to.scale >= from.scale && to.size - to.scale >= from.size - from.scale &&
           (before.native_type.contains("unsigned") || !after.native_type.contains("unsigned"));
  }
  if (has_date(from.kind) || from.kind == Kind::duration) return to.scale >= from.scale;
  // The order of a SET's labels is that of its text.
  if (from.kind == Kind::label_set)
    return std::ranges::mismatch(from.labels, to.labels).in1 == from.labels.end();
  return from.kind == Kind::enumeration &&
         std::ranges::all_of(from.labels, [&](const std::string& label) {
           return std::ranges::contains(to.labels, label);
         });
}

}  // namespace

TableChange effect_on_rows(const Table& before, const Table& after, bool is_strict) {
  TableChange change{after.id, after};
  const auto lose = [&](const Column& column, std::string_view how) {
    change.rows = TableChange::Rows::unknown;
    change.reason =
        fmt::format("the log does not show the values that its column {} {}", column.name, how);
  };
  const bool has_generated = std::ranges::any_of(after.columns, [&](const Column& column) {
    return Default::of(after, column).sort == Default::generated;
  });
  for (const Column& column : after.columns) {
    if (const Column* const old = before.counterpart(column)) {
      if (!keeps_values(*old, column) || (old->nullable && !column.nullable && !is_strict) ||
          (has_generated && old->type != column.type))
        lose(column, "has now");
    } else if (const std::optional<std::string> fill = Default::of(after, column).cell(column)) {
      change.fills[column.id] = *fill;
    } else {
      lose(column, "was filled with");
    }
  }
  return change;
}

}  // namespace rowferry::mysql::ddl
