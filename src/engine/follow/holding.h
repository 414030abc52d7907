#pragma once

#include <vector>

#include "engine/job.h"

// While tables are copied, their changes are read and kept on disk.
namespace rowferry {

// Each table, from its own position.
std::vector<Subscription> subscriptions(const Job& job, const std::vector<ActiveTable>& tables);
Position earliest(const Log& log, const std::vector<Subscription>& tables);

// Sets `job.held` to what an earlier run held, if that has all that these tables need.
Result<void> reopen_held_log(Job& job, const std::vector<Subscription>& tables);

// The same tables, from where the held log ends.
std::vector<Subscription> after_held_log(const Job& job, std::vector<Subscription> tables);

// Reads the log into `job.held` until it is stopped, has used half the spool's limit, or
// meets a schema change.
Result<void> hold_log(Job& job, std::vector<Subscription> tables, const std::stop_token& stop);

void delete_held_log(const Job& job);

}  // namespace rowferry
