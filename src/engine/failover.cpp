#include "engine/failover.h"

#include "engine/follow/holding.h"

namespace rowferry {

Result<void> check_same_source(const JobState& state, const Source& source,
                               std::string_view job_name) {
  if (!state.job || state.job->source == source.identity()) return {};
  return fail(Fault::unsafe,
              "the job '{}' belongs to another source: it was begun from {}, and the URL now leads "
              "to {}",
              job_name, state.job->source, source.identity())
      .hint("use the right server, or start over from this one with --recopy '*.*'");
}

Result<void> fail_over(Job& job, const Selection& selection) {
  Result<void> same = check_same_source(job.state, job.source, job.settings.job_name);
  if (same || job.mode != Mode::sync) return {};
  std::map<std::string, Position> found;
  for (auto& [id, table] : job.state.tables) {
    const TableName& name = table.plan.source.name;
    TableProgress& progress = table.progress;
    const std::optional<Position> theirs = resume_position(progress, job.state.stream, *job.log);
    if (!theirs || progress.phase != Phase::in_step || !selection.chooses(name) ||
        any_matches(job.settings.recopy, name)) {
      progress = {.phase = Phase::outdated};
      continue;
    }
    if (!found.contains(theirs->token)) {
      const Result<Position> ours = job.log->relocate(*theirs);
      if (!ours) {
        same.error().message += "; " + ours.error().message;
        same.error().fault =
            ours.error().fault == Fault::unreachable ? Fault::unreachable : Fault::unsafe;
        return same;
      }
      found[theirs->token] = *ours;
    }
    progress.replay_from = found.at(theirs->token);
    progress.consistent_at.reset();
  }
  const auto starts_over = [&](const auto& entry) {
    return any_matches(job.settings.recopy, entry.second.plan.source.name);
  };
  // Nothing else shows that the two servers hold the same database.
  if (found.empty())
    return std::ranges::all_of(job.state.tables, starts_over) ? Result<void>() : same;
  job.progress.inform(fmt::format("failing over to {}, at {}", job.source.identity(),
                                  job.log->describe(found.begin()->second)));
  delete_held_log(job);
  job.state.stream.position.reset();
  job.record.source = job.source.identity();
  job.state.job = job.record;
  return {};
}

}  // namespace rowferry
