#pragma once

#include "engine/connectors.h"
#include "engine/job.h"

namespace rowferry {

// Claims a job that is locked, checks all that can be checked, and only then creates the tables
// that are new. Starting, resuming, adding a table and copying one again all come this way.
Result<void> prepare(Job& job, const Connectors& connect, const std::stop_token& stop);

}  // namespace rowferry
