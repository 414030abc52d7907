#pragma once

#include <vector>

#include "connectors/mysql/platform.h"
#include "model/finding.h"

// The settings without which changes would not reach the log, or not as whole rows.
namespace rowferry::mysql {

Result<Finding> examine_log_is_on(Server& server, const Platform& platform);
Result<Findings> examine_log_format(Server& server, const Platform& platform);

// Whether the log has these tables' changes. `status` is the row of SHOW BINARY LOG STATUS.
Result<Findings> examine_log_coverage(Server& server, const TextRow& status,
                                      const std::vector<TableName>& tables);

// Whether the server is a replica whose SQL thread runs.
Result<bool> is_applier_running(Server& server);

// How long a file is kept after its last write. None: until someone purges it.
Result<std::optional<double>> hours_of_retention(Server& server, const Platform& platform);

}  // namespace rowferry::mysql
