#pragma once

#include <optional>

#include "engine/report.h"
#include "engine/retry.h"

namespace rowferry {

struct JobStatus {
  JobReport report;
  Capabilities capabilities;
  Dialect dialect;
  bool has_started = false;
  bool is_running = false;
  // The end of the source's log, and whether the job is there. None if the log cannot be read.
  std::optional<std::string> source_position;
  std::optional<bool> is_caught_up;
};

// Changes nothing, and takes no lock. A source that cannot be reached is only warned of.
Result<JobStatus> read_status(const Connectors& connect, const Settings& settings,
                              Progress& progress);

}  // namespace rowferry
