#pragma once

#include <fmt/format.h>

#include "model/error.h"
#include "warehouse/vendor.h"

// The smallest pieces of a vendor's statements.
namespace rowferry::warehouse {

template <typename... Args>
std::string filled(std::string_view pattern, Args&&... args) {
  return fmt::format(fmt::runtime(pattern), std::forward<Args>(args)...);
}

std::string name(const Vendor& vendor, std::string_view identifier);
std::string name(const Vendor& vendor, const TableName& table);
// What a DELETE or an UPDATE calls its own table.
std::string qualifier(const Vendor& vendor, const TableName& table);
std::string literal(const Vendor& vendor, std::string_view text);

// Each quoted, after `prefix`.
std::string names_of(const Vendor& vendor, const std::vector<Column>& columns,
                     std::string_view prefix = "");
// The same for a SELECT whose rows we read.
std::string selected(const Vendor& vendor, const std::vector<Column>& columns,
                     std::string_view prefix = "");

// One of rowferry's own tables.
TableName own_table(const Vendor& vendor, std::string_view name);

std::string drop_statement(const Vendor& vendor, const TableName& table);

// A column as a catalog lists it. It has only its name if rowferry cannot carry its type.
Column listed_column(const Vendor& vendor, std::string name, std::string_view spelling,
                     bool nullable);

}  // namespace rowferry::warehouse
