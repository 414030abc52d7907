#pragma once

#include <string_view>

namespace rowferry {

// Kills the process here if ROWFERRY_CRASH_AT says so: `after-chunk` does at the first time that
// point is reached, and `after-chunk:3` at the third. docs/state.md lists the points.
void crash_point(std::string_view when, std::string_view unit);

}  // namespace rowferry
