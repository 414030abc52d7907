#pragma once

#include "engine/job.h"

namespace rowferry {

// Applies the held log and then the live one to tables that are all copied. Ends only with a
// failure, or under --until-caught-up.
Result<void> follow_log(Job& job, const std::stop_token& stop);

}  // namespace rowferry
