#pragma once

#include <mutex>
#include <stop_token>
#include <string_view>

#include "engine/progress.h"
#include "engine/settings.h"
#include "mapping/table_fit.h"
#include "model/source.h"
#include "model/target.h"
#include "state/held_log.h"
#include "state/job_state.h"
#include "state/reject_file.h"

namespace rowferry {

enum class Mode : std::uint8_t { copy, sync };

// A table that this run works on. Its state changes only after the target has committed the change.
struct ActiveTable {
  TableState& state;
  TableFit fit;
  std::uint64_t estimated_rows = 0;
  std::uint64_t estimated_bytes = 0;
};

// One attempt at a job: from taking its lock until the end, or until a connection is lost.
struct Job {
  Mode mode;
  const Settings& settings;
  Source& source;
  Target& target;
  Progress& progress;

  // Filled by prepare().
  Log* log = nullptr;  // Null in a copy from a source whose log cannot be followed.
  JobState state;
  JobRecord record;
  std::vector<ActiveTable> tables;
  Newcomers newcomers;  // Its position is also the end of the log when this attempt began.
  std::optional<HeldLog> held;
  RejectFile rejects;

  std::atomic<std::uint64_t> commits = 0;

  // Commits a unit, between the crash points before-`unit` and after-`unit`.
  Result<void> commit(Writer& writer, std::string_view unit, StateUpdate update,
                      PendingRejects* rejected = nullptr);

  // Stops the job, or adds the row to `rejected`, as the user has chosen.
  Result<void> on_bad_value(const BadValue& bad, PendingRejects& rejected) const;

  std::filesystem::path local_file(std::string_view ending) const {
    return settings.local_file(record, ending);
  }
};

}  // namespace rowferry
