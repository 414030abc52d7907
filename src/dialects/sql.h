#pragma once

#include <string>
#include <string_view>

#include "model/table.h"
#include "model/text.h"

// Pieces of statements in standard SQL, where names are quoted with double quotes.
namespace rowferry::sql {

inline std::string name(std::string_view identifier) { return quoted(identifier, '"'); }

inline std::string name(const TableName& table) {
  return table.schema.empty() ? name(table.name) : name(table.schema) + "." + name(table.name);
}

inline std::string column_names(const Table& table) {
  return joined(table.columns, ", ", [](const Column& column) { return name(column.name); });
}

inline std::string key_names(const Table& table) {
  return joined(table.key.parts, ", ",
                [&](const IndexPart& part) { return name(table.columns[part.column].name); });
}

inline std::string column_definitions(const Table& table) {
  return joined(table.columns, ", ", [](const Column& column) {
    return name(column.name) + " " + column.native_type + (column.nullable ? "" : " NOT NULL");
  });
}

}  // namespace rowferry::sql
