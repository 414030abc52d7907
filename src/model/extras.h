#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/table.h"

// The parts of a table's definition that only an application needs, and that a cutover adds.
namespace rowferry {

// Their sorts in a LeftBehind.
namespace extra {
constexpr const char* counters = "AUTO_INCREMENT";
constexpr const char* defaults = "defaults";
constexpr const char* update_times = "ON UPDATE timestamps";
constexpr const char* generated = "expressions of generated columns";
constexpr const char* comments = "comments";
constexpr const char* checks = "checks";
constexpr const char* foreign_keys = "foreign keys";
constexpr const char* label_rules = "ENUM and SET rules";
constexpr const char* collations = "case-insensitive collations";
}  // namespace extra

struct Expression {
  enum class Sort : std::uint8_t {
    null,
    number,
    text,
    cell,  // The bytes of a value of the column's type.
    column,
    // A function or an operator, by MySQL's name for it in lower case, such as "+" or "is null".
    // The operands of "case" are conditions and results in turn, and then the last result.
    call,
  };

  Sort sort = Sort::null;
  std::string text;
  std::vector<Expression> operands;
};

struct Formula {
  std::string native;                // In the source's SQL.
  std::optional<Expression> parsed;  // None if it has something that we do not know.
};

// `listed_as` is a thing's name in a LeftBehind.
struct ColumnExtras {
  std::string name;
  std::string listed_as;
  std::optional<std::uint64_t> next_id;  // It counts by itself, and would give this next.
  std::optional<Formula> initial;
  std::optional<Formula> on_update;
  std::optional<Formula> generated;
  std::string comment;
};

struct CheckRule {
  std::string name;
  std::string listed_as;
  Formula condition;
};

struct ForeignKey {
  std::string name;
  std::string listed_as;
  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> parent_columns;
  std::string actions;  // In standard SQL, such as " ON DELETE CASCADE".
};

struct TableExtras {
  std::string listed_as;
  std::string comment;
  std::vector<ColumnExtras> columns;
  std::vector<CheckRule> checks;
  std::vector<ForeignKey> foreign_keys;
};

// Statements that give a target's table some of its extras. Running them again does no harm.
struct Touch {
  enum class Turn : std::uint8_t {
    columns,
    constraints,
    after_pause,  // The application may write meanwhile.
  };

  Turn turn;
  std::string subject;  // For a message.
  LeftBehind carries;
  std::vector<std::string> statements;
};

}  // namespace rowferry
