#pragma once

#include "connectors/mysql/log/binary_log.h"
#include "connectors/mysql/platform.h"

namespace rowferry::mysql {

// All that `check` says of a MySQL source.
Result<Findings> examine(Server& server, BinaryLog& log, const Catalog& chosen,
                         const Platform& platform);

}  // namespace rowferry::mysql
