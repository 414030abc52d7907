#include "engine/move.h"

#include "engine/copy.h"
#include "engine/follow.h"
#include "engine/holding.h"
#include "engine/prepare.h"
#include "engine/workers.h"

namespace rowferry {
namespace {

Result<void> copy_once(Job& job, const std::stop_token& stop) {
  if (has_tables_to_copy(job)) TRY(copy_tables(job, stop));
  const std::unique_ptr<Writer> writer = TRY(job.target.writer(stop));
  for (const ActiveTable& table : job.tables) {
    if (table.state.progress.has_unique_indexes) continue;
    Result<void> built = set_unique_indexes(job, *writer, table.state, true, table.state.progress);
    if (built) continue;
    if (built.error().fault != Fault::unsafe || !built.error().remedy.empty()) return built;
    return Failure(built.error())
        .hint("if the source was written during the copy, `rowferry sync` will bring it into step");
  }
  return {};
}

Result<void> copy_and_follow(Job& job, const std::stop_token& stop) {
  if (has_tables_to_copy(job)) {
    const std::vector<Subscription> tables = subscriptions(job);
    TRY(run_with_helper(
        stop, [&](const std::stop_token& own) { return copy_tables(job, own); },
        [&](const std::stop_token& own) { return hold_log(job, tables, own); }));
  }
  return follow_log(job, stop);
}

}  // namespace

Result<void> move_database(Mode mode, const Connectors& connect, Settings settings,
                           Progress& progress, const std::stop_token& stop, JobReport& report) {
  const auto attempt = [&](Source& source, Target& target, bool& made_progress) -> Result<void> {
    Job job{mode, settings, source, target, progress};
    TRY(prepare(job, stop));
    settings.recopy.clear();  // A retry goes on with the new copy.
    const auto started = std::chrono::steady_clock::now();
    Result<void> outcome = mode == Mode::copy ? copy_once(job, stop) : copy_and_follow(job, stop);
    // An idle sync commits nothing, yet each of its outages deserves the whole count of retries.
    const bool was_idle = progress.stage == Stage::following &&
                          std::chrono::steady_clock::now() - started > std::chrono::minutes(1);
    made_progress = job.commits > 0 || was_idle;
    report = JobReport::of(job.state, target.dialect(), job.log);
    return outcome;
  };
  return with_retries(connect, settings, progress, stop, attempt);
}

}  // namespace rowferry
