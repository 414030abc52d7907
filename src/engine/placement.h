#pragma once

#include <optional>
#include <vector>

#include "engine/job.h"

namespace rowferry {

// How to make room for a table.
struct Clearing {
  std::shared_ptr<const TablePlan> replaces;  // The same table, as the job had it before.
  bool truncates = false;
};

// A table that is about to be copied from its first row.
struct Placement {
  TablePlan plan;
  Clearing clearing;
};

// What a table is called while it is filled as a shadow, or makes way for another.
std::string spare_name(const Job& job, TableId table);

// Told why a table has no place. The others are still looked at if it succeeds.
using ObstacleHandler = std::function<Result<void>(const Error&)>;

// Decides where each table goes, and gives it an id. Changes nothing in the target. `replaced`
// holds the old plans of those that are copied again, which must be out of the job's state.
Result<std::vector<Placement>> place_tables(Job& job, std::vector<Table> tables,
                                            const std::map<TableName, TablePlan>& replaced,
                                            const ObstacleHandler& on_obstacle = {});

// Does the DDL for a table that has been placed, and adds it to `update`.
Result<void> make_room(const TableState& table, const Clearing& clearing, Writer& writer,
                       StateUpdate& update);

// Gives a table's plan the job's present rules, and says whether that changed it. Fails unless its
// rows so far would have come out the same: only a rule for bad values that has not acted may
// change.
Result<bool> take_new_rules(const Job& job, TableState& table);

// Whether a copy that has begun can go on, now that the catalog lists the table thus.
bool is_as_begun(const Table& planned, Table listed);

// Drops a table that the job has created, and its shadow.
Result<void> drop_table(const TablePlan& plan, Writer& writer);

// Fails if the target no longer has a table of the job as the job left it. Takes note of labels
// that the user has added to its types.
Result<void> check_still_in_place(Target& target, TablePlan& plan);

}  // namespace rowferry
