#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/log.h"
#include "state/spool.h"

namespace rowferry::mysql {

// The chosen tables' changes in these binary log files, one after another, to be published.
Result<std::unique_ptr<EventStream>> read_log_files(std::vector<std::string> paths,
                                                    const Selection& selection, SpoolSpace& spool);

}  // namespace rowferry::mysql
