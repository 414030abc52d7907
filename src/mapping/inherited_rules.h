#pragma once

#include <string>
#include <vector>

#include "state/job_state.h"

// Rules name tables and columns, and DDL changes names. These functions make rules fail closed: no
// rename and no new table brings into the target what a rule keeps out. They do so by adding
// entries, marked as inherited, to the job's rules. A rule that names the table overrides those.
namespace rowferry {

// By their names, in any order.
bool have_same_columns(const Table& left, const Table& right);

// Gives a table under its new name the rules that it had under its old one, `before` the statement.
// `keeps_target_name` is false if another table takes the old name, and with it the rule `rename`.
void inherit_rules(const Rules& before, const TableName& from, const TableName& to,
                   bool keeps_target_name, Rules& rules);

// For a table that joins a running job beside `others`. It omits each column whose name a rule
// omits or replaces in another table, and takes the filter of a table that has the same columns,
// unless a rule of its own decides that. Returns a warning for each such rule that acts at once.
Result<std::vector<std::string>> inherit_exclusions(Rules& rules, const Table& newcomer,
                                                    const std::vector<const TablePlan*>& others);

// For a name that no table of the job has any more.
void forget_inherited_rules(Rules& rules, const TableName& table);

// Fails if a column that the old plan kept out is gone, and a new column without a rule has come.
// The new column may be the old one under another name.
Result<void> check_no_column_leaks(const TablePlan& old, const TablePlan& plan);

}  // namespace rowferry
