#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "model/type.h"

namespace rowferry {

// A column type of a target.
struct StoredType {
  std::string native_type;  // As DDL spells it.
  Type type;                // What it holds, and so what the target's writer and reader exchange.
};

enum class NameOf : std::uint8_t { schema, relation, column };

// In days since 1970-01-01, both ends included.
struct DayRange {
  std::int64_t first = std::numeric_limits<std::int64_t>::min();
  std::int64_t last = std::numeric_limits<std::int64_t>::max();
};

constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

// What a system can store: data and pure functions.
struct Dialect {
  std::string_view name;
  std::string_view family;  // See Table::family.

  // The natural type for a source column, wide enough for its range where the system has one.
  StoredType (*column_type)(const Type& source, bool in_key);

  bool has_schemas;
  bool names_ignore_case;
  std::size_t max_name_bytes;
  std::size_t max_column_name_bytes = max_name_bytes;
  bool table_names_are_words = false;  // ASCII letters, digits and _ alone.
  // Whether the system keeps this name for itself, even when it is quoted.
  bool (*is_reserved)(NameOf what, std::string_view name);

  // Rows lie by their key: a table must have one, and a partition key of one column may not be
  // empty. Indexes of other families have no equal there.
  bool is_partitioned = false;

  bool text_holds_nul;
  DayRange dates;
  DayRange moments;
  // Of an unbounded decimal that holds no exponent.
  std::size_t max_whole_digits = 0;
  std::size_t max_fraction_digits = 0;
  std::size_t max_key_bytes = unlimited;  // Of each of its columns.
  std::size_t max_row_bytes = unlimited;
};

}  // namespace rowferry
