#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/type.h"

namespace rowferry {

// Given by the job and never used twice, so it survives a rename.
using TableId = std::uint32_t;

struct TableName {
  std::string schema;  // A database, keyspace or schema. Empty where the system has none.
  std::string name;

  // For messages: it is not quoted.
  std::string text() const { return schema.empty() ? name : schema + "." + name; }
  auto operator<=>(const TableName&) const = default;
};

struct Column {
  std::uint32_t id = 0;  // Within its table. Survives a rename.
  std::string name;
  Type type;
  bool nullable = true;
  std::string native_type;  // As its own system spells it.
  std::string charset;
  std::string collation;
  bool is_static = false;  // Has one value for a whole partition.

  bool operator==(const Column&) const = default;
};

struct IndexPart {
  std::size_t column = 0;    // A position in Table::columns.
  std::uint32_t prefix = 0;  // Only this many characters or bytes count. 0 is the whole value.
  bool descending = false;

  bool operator==(const IndexPart&) const = default;
};

struct Index {
  std::string name;
  bool unique = false;
  std::vector<IndexPart> parts;
  std::string native;  // What follows the table's name in its DDL, for the table's own family.

  bool operator==(const Index&) const = default;
};

// A column that the target works out from the row's others. No row holds a cell for it.
struct ComputedColumn {
  Column column;
  std::string expression;    // In the target's SQL.
  std::size_t position = 0;  // Among all of the table's columns.

  bool operator==(const ComputedColumn&) const = default;
};

// A table of a source or of a target.
struct Table {
  TableId id = 0;
  TableName name;
  std::vector<Column> columns;
  // What identifies a row: columns that are unique together. No parts: keyless. They are NULL only
  // in the one row of a partition that has nothing but static cells.
  Index key;
  std::vector<Index> indexes;  // Other than the key.
  // Whether a scan sees one moment, whatever is written meanwhile.
  bool has_snapshots = true;
  // Facts that only the table's own connector understands.
  std::map<std::string, std::string> traits;
  // Rows that share this many first parts of the key lie together. 0: there are no partitions.
  std::size_t partition_parts = 0;
  // Systems of one family share their types, so a table moves between them with all that it has:
  // stamps, static columns, traits, native indexes and garbled cells. May be empty.
  std::string family;
  std::string incarnation;               // Tells it from a namesake, where the system can.
  bool has_stamps = false;               // See model/stamps.h.
  bool expires = false;                  // Cells that expire have been seen in it.
  std::vector<ComputedColumn> computed;  // In the order of their positions.

  // With the computed ones, each in its place.
  std::vector<const Column*> all_columns() const {
    std::vector<const Column*> all;
    all.reserve(columns.size() + computed.size());
    for (const Column& column : columns) all.push_back(&column);
    for (const ComputedColumn& each : computed)
      all.insert(all.begin() + std::ptrdiff_t(std::min(each.position, all.size())), &each.column);
    return all;
  }
  bool is_keyless() const { return key.parts.empty(); }
  bool is_in_key(std::size_t column) const {
    return std::ranges::contains(key.parts, column, &IndexPart::column);
  }
  bool operator==(const Table&) const = default;
};

// For a schema of the source, its name in the target.
using SchemaNames = std::map<std::string, std::string>;

// Parts of a schema that are not carried over: for each sort ("foreign keys"), their names.
using LeftBehind = std::map<std::string, std::vector<std::string>>;

}  // namespace rowferry
