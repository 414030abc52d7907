#pragma once

#include <vector>

#include "connectors/mysql/server.h"

// The settings without which changes would not reach the log, or not as whole rows.
namespace rowferry::mysql {

Result<void> check_log_is_on(Server& server);

// `status` is the row of SHOW BINARY LOG STATUS.
Result<void> check_log_settings(Server& server, const TextRow& status,
                                const std::vector<TableName>& tables);

}  // namespace rowferry::mysql
