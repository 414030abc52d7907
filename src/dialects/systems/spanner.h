#pragma once

#include "dialects/systems/vocabulary.h"

namespace rowferry::systems {

inline constexpr TypeRow spanner_types[]{
    {"BOOL", boolean},
    {"INT64", integer, 64},
    {"NUMERIC", decimal, 38, 9},
    {"FLOAT32", float32, 0, 0, not_in_key},
    {"FLOAT64", float64},
    {"STRING(p)", text, 2'621'440},
    {"STRING(MAX)", text, 2'621'440},
    {"JSON", json, 0, 0, respells | not_in_key},
    {"BYTES(p)", bytes, 10 * mebibyte},
    {"BYTES(MAX)", bytes, 10 * mebibyte},
    {"DATE", date},
    {"TIMESTAMP", timestamp, 0, 9},
};

inline constexpr TypeRow spanner_pg_types[]{
    {"boolean", boolean},
    {"bigint", integer, 64},
    {"int8", integer, 64},
    {"int", integer, 64},
    {"numeric", decimal, 0, 0, not_in_key},
    {"real", float32, 0, 0, not_in_key},
    {"double precision", float64},
    {"varchar(p)", text, 2'621'440},
    {"text", text, 2'621'440},
    {"jsonb", json, 0, 0, respells | not_in_key},
    {"bytea", bytes, 10 * mebibyte},
    {"date", date},
    {"timestamptz", timestamp, 0, 6},
};

constexpr Dialect spanner_named(std::string_view name, std::span<const TypeRow> types,
                                Syntax syntax) {
  const auto begins_wrongly = [](NameOf /*what*/, std::string_view given) {
    return given.empty() || (given[0] | 0x20) < 'a' || (given[0] | 0x20) > 'z';
  };
  syntax.index = plain_index;
  return {.name = name,
          .types = types,
          .has_schemas = false,
          .names_ignore_case = true,
          .max_name_bytes = syntax.quote == '`' ? 128UZ : 63UZ,
          .table_names_are_words = true,
          .column_names_are_words = true,
          .is_reserved = begins_wrongly,
          .reserved_prefix = "x",
          .text_holds_nul = syntax.quote == '`',
          .max_whole_digits = 131'072,
          .max_fraction_digits = 16'383,
          .max_key_bytes = 8192,
          .max_columns = 1024,
          .max_key_columns = 16,
          .syntax = syntax};
}

inline constexpr Dialect spanner = spanner_named(
    "spanner", spanner_types,
    {.quote = '`',
     .key = "",
     .ending = "PRIMARY KEY ({columns})",
     .keyless_ending = "",
     .unique_index = "CREATE UNIQUE NULL_FILTERED INDEX {name} ON {table} ({columns})"});

inline constexpr Dialect spanner_pg = spanner_named(
    "spanner-pg", spanner_pg_types,
    {.unique_index = "CREATE UNIQUE INDEX {name} ON {table} ({columns}) WHERE {none_is_null}"});

}  // namespace rowferry::systems
