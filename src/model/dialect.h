#pragma once

#include <cstddef>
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

// What a system can store: data and pure functions.
struct Dialect {
  std::string_view name;

  // The natural type for a source column, wide enough for its range where the system has one.
  StoredType (*column_type)(const Type& source);

  bool has_schemas;
  bool names_ignore_case;
  std::size_t max_name_bytes;
  // Whether the system keeps this name for itself, even when it is quoted.
  bool (*is_reserved)(NameOf what, std::string_view name);

  bool text_holds_nul;
};

}  // namespace rowferry
