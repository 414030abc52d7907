#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/mysql/ddl/defaults.h"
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
  Default initial;
  std::string former_name;  // Before the ALTER that is being read. Empty if that adds it.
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
  Reference reference;    // Of a foreign key. Its parent may lack a database.
  bool is_older = false;  // Than the ALTER that is being read, so it has former names.
};

struct TableDefinition {
  std::vector<ColumnDefinition> columns;
  std::vector<IndexDefinition> indexes;  // And foreign keys, which may need one.
  Encoding encoding;
  std::string engine = "innodb";
  std::vector<std::string> extras;
  std::uint32_t next_column_id = 1;
  // A statement has changed rows without logging them, or has done what this cannot describe.
  bool has_lost_rows = false;
  bool is_opaque = false;

  // The reverse of to_table, but for the extras.
  static TableDefinition of(const Table& table);

  // These ignore letter case, as the server does.
  std::vector<ColumnDefinition>::iterator find_column(std::string_view name);
  std::vector<IndexDefinition>::iterator find_index(std::string_view name);

  // One without a name is named as the server would name it.
  void add_index(IndexDefinition index);
  // The clauses of one ALTER all name columns as they were before it.
  void begin_alteration();
  void end_alteration();

  // As the server's catalog would show it.
  Result<Table> to_table(const TableName& name, LeftBehind& left_behind) const;
};

}  // namespace rowferry::mysql::ddl
