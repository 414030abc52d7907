#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/error.h"
#include "model/table.h"

// A MySQL table as its DDL has left it.
namespace rowferry::mysql::ddl {

// What is empty comes from the table, or from its database.
struct Encoding {
  std::string charset;
  std::string collation;

  Encoding within(const Encoding& outer) const;
};

struct ColumnDefinition {
  std::uint32_t id = 0;
  std::string name;
  std::string type;  // As information_schema spells it.
  Encoding encoding;
  bool nullable = true;
  std::vector<std::string> extras;  // What it has that is not carried over, by LeftBehind's sorts.
};

struct IndexDefinition {
  enum class Sort : std::uint8_t { primary, unique, plain, foreign_key, other };
  struct Part {
    std::string column;
    std::uint32_t prefix = 0;
    bool descending = false;
  };

  Sort sort = Sort::plain;
  std::string name;
  std::vector<Part> parts;
};

struct TableDefinition {
  std::vector<ColumnDefinition> columns;
  std::vector<IndexDefinition> indexes;  // And foreign keys, which may need one.
  Encoding encoding;
  std::string engine = "innodb";
  std::vector<std::string> extras;
  std::uint32_t next_column_id = 1;

  // These ignore letter case, as the server does.
  std::vector<ColumnDefinition>::iterator find_column(std::string_view name);
  std::vector<IndexDefinition>::iterator find_index(std::string_view name);

  // One without a name is named as the server would name it.
  void add_index(IndexDefinition index);
  void rename_in_indexes(std::string_view column, const std::string& name);
  void drop_from_indexes(std::string_view column);

  // As the server's catalog would show it.
  Result<Table> to_table(const TableName& name, LeftBehind& left_behind) const;
};

}  // namespace rowferry::mysql::ddl
