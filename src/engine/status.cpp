#include "engine/status.h"

#include "engine/failover.h"

namespace rowferry {

Result<JobStatus> read_status(const Connectors& connect, const Settings& settings,
                              Progress& progress) {
  const std::unique_ptr<Target> target = TRY(connect.target());
  const JobState state = TRY(JobState::from(TRY(target->state())));
  JobStatus status{.report = JobReport::of(state, target->dialect(), nullptr),
                   .capabilities = target->capabilities(),
                   .dialect = target->dialect(),
                   .has_started = state.job.has_value(),
                   .is_running = TRY(target->is_locked_by_another())};

  const Result<std::unique_ptr<Source>> source = connect.source();
  if (!source) {
    if (source.error().fault != Fault::unreachable) return Failure(source.error());
    progress.warn(source.error().message);
    return status;
  }
  TRY(check_same_source(state, **source, settings.job_name));
  Log* const log = (*source)->log().value_or(nullptr);
  const std::optional<Position> position =
      log == nullptr ? std::nullopt : job_position(state, *log);
  if (!position) return status;
  const Position head = TRY(log->head());
  const auto is_copying = [](const TableReport& table) {
    return table.phase == Phase::copying || table.phase == Phase::outdated;
  };
  status.report.position = log->describe(*position);
  status.source_position = log->describe(head);
  status.is_caught_up =
      log->covers(*position, head) && std::ranges::none_of(status.report.tables, is_copying);
  if (const Result<void> readable = log->check_position(*position); !readable) {
    progress.warn(readable.error().message);
    status.is_caught_up = false;
  }
  return status;
}

}  // namespace rowferry
