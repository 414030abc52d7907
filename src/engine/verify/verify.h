#pragma once

#include <vector>

#include "engine/retry.h"
#include "engine/verify/table_comparison.h"

namespace rowferry {

// Compares every row of the chosen tables, in both directions. It uses the job's mapping if the
// target has one, and else looks for the tables where a job would put them. Changes nothing.
Result<std::vector<TableVerdict>> verify_database(const Connectors& connect,
                                                  const Verification& verification,
                                                  const std::stop_token& stop);

}  // namespace rowferry
