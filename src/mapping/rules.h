#pragma once

#include <string>
#include <vector>

#include "model/rules.h"

namespace rowferry {

// Rules with wildcards come first, in their order, and each overrides the fields that it sets.
// Within one, those for types come before those for columns.
Result<RulesOfTable> rules_for(const Rules& rules, const Table& source);

// The source's table with the columns and the key that the rules give it. Columns with an
// expression are its computed ones.
Result<Table> shaped(const Table& source, const RulesOfTable& rules);

// A message for each rule that matches none of these tables, or none of their columns.
std::vector<std::string> unused_rules(const Rules& rules, const std::vector<const Table*>& tables);

// Whether no two rows of the source can have the same key in the target.
bool key_is_unique(const Table& source, const Table& shaped);

// The position of a column, or an error that suggests the nearest.
Result<std::size_t> column_named(const Table& table, std::string_view name);

}  // namespace rowferry
