#pragma once

#include "state/job_state.h"

namespace rowferry {

// Gives a planned table what only Firebolt's have: its type, primary index, partitions and arrays.
Result<void> plan_firebolt_table(TablePlan& plan);

}  // namespace rowferry
