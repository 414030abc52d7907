#pragma once

#include "dialects/systems/vocabulary.h"

namespace rowferry::systems {

// BSON's. An int has 32 bits there, and a date is an instant.
inline constexpr TypeRow mongodb_types[]{
    {"bool", boolean},     {"int", integer, 32},
    {"long", integer, 64}, {"decimal", decimal, 34, 0, floating},
    {"double", float64},   {"string", text},
    {"binData", bytes},    {"date", timestamp, 0, 3},
};

// For mongosh: a collection that checks its documents' types, and its indexes.
std::vector<std::string> mongodb_collection(const Table& table);

inline bool is_mongodb_own(NameOf what, std::string_view name) {
  if (what == NameOf::schema) return name == "admin" || name == "local" || name == "config";
  return what == NameOf::column && (name == "_id" || name == "__proto__");
}

inline constexpr Dialect mongodb{
    .name = "mongodb",
    .types = mongodb_types,
    .max_name_bytes = 63,
    .max_column_name_bytes = 1024,
    .table_names_are_words = true,
    .forbidden_letters = ".$",
    .is_reserved = is_mongodb_own,
    .speaks_sql = false,
    .dates = {},
    .max_row_bytes = std::size_t{16} * mebibyte,
    .max_key_columns = 32,
    .syntax = {.schema = "", .index = plain_index, .unique_index = ""},
    .own_definition = mongodb_collection,
};

}  // namespace rowferry::systems
