#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/error.h"
#include "model/table.h"

namespace rowferry {

// `database.table`, where * and % stand for any run of characters. Letter case counts.
struct TablePattern {
  std::string schema;
  std::string name;

  bool matches(const TableName& table) const;
  bool matches_schema(std::string_view candidate) const;
  std::string text() const { return schema + "." + name; }
  bool operator==(const TablePattern&) const = default;
};

// Reads lists such as `shop_*.*,crm.ord%`. A name without a dot is a table of `default_schema`.
// A backslash makes the next character plain.
Result<std::vector<TablePattern>> parse_patterns(const std::vector<std::string>& lists,
                                                 std::string_view default_schema);

// The pattern for every table of one database, whatever characters its name has.
TablePattern whole_schema(std::string_view schema);

bool any_matches(const std::vector<TablePattern>& patterns, const TableName& table);

// The tables of a job.
struct Selection {
  std::vector<TablePattern> include;
  std::vector<TablePattern> exclude;

  bool chooses(const TableName& table) const;
  bool may_choose_from(std::string_view schema) const;
  bool operator==(const Selection&) const = default;
};

}  // namespace rowferry
