#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/table.h"

// Reads the text in which the server describes its own tables.
namespace rowferry::mysql {

// From information_schema's COLUMN_TYPE, such as "int(10) unsigned" or "enum('a','b')".
std::optional<Type> parse_column_type(std::string_view column_type,
                                      std::string_view charset = "utf8mb4");

struct ForeignKey {
  std::string name;
  TableName parent;
  std::vector<std::string> parent_columns;
  // Whether the server changes the child's rows, with CASCADE, SET NULL or SET DEFAULT.
  bool acts_on_delete = false;
  bool acts_on_update = false;
};

// From SHOW CREATE TABLE, the only place where MariaDB shows the actions to a plain reader.
std::vector<ForeignKey> parse_foreign_keys(std::string_view create_table,
                                           std::string_view database);

}  // namespace rowferry::mysql
