#pragma once

#include "connectors/mysql/followed_tables.h"
#include "state/spool.h"

namespace rowferry::mysql {

// Turns the log's events into the committed transactions of the followed tables.
Result<std::unique_ptr<EventStream>> open_log_stream(Server& server, SpoolSpace& spool,
                                                     FollowedTables tables,
                                                     const std::stop_token& stop);

}  // namespace rowferry::mysql
