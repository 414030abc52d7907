#include "engine/shards/shared_copy.h"

#include "engine/copy.h"
#include "engine/placement.h"
#include "engine/prepare.h"
#include "engine/shards/turns.h"
#include "model/random_name.h"

namespace rowferry {
namespace {

Result<void> check_can_join(const Shard& shard, Target& target, const std::string& job_name) {
  if (const Capabilities can = target.capabilities(); !can.parallel_writers || !can.shares_tables)
    return fail(Fault::usage, "this target takes rows from one process at a time")
        .hint("leave out --shard");
  const std::optional<Sharding> sharding = TRY(JobState::from(TRY(target.state()))).sharding;
  if (!sharding || sharding->count == shard.count) return {};
  return fail(Fault::usage, "the job '{}' is being copied by {} shards, not {}", job_name,
              sharding->count, shard.count)
      .hint("give the same count, or take their chunks over with a copy without --shard");
}

Result<void> deal_out(Job& job, const Shard& shard, const std::stop_token& stop) {
  TRY(plan_chunks(job, stop));
  StateUpdate update;
  store(job.state.sharding.emplace(random_name(16), shard.count), update);
  return job.commit(*TRY(job.target.writer(stop)), "shards", std::move(update));
}

// Takes up the shard's own state, and stores what its first chunk needs there.
Result<void> resume_share(Job& share, const Sharding& sharding, const std::stop_token& stop) {
  const StoredState stored = TRY(share.target.state());
  const JobState own = TRY(JobState::of_shard(stored));
  absorb(own, share.state);
  StateUpdate update = own.sharding == sharding ? StateUpdate() : erasure_of(stored);
  store(sharding, update);
  if (share.may_reject()) {
    TRY(share.rejects.open(share.settings.of_own_shard(share.state.rejects.path), own.rejects));
    store(share.rejects.record(), update);
  }
  return share.commit(*TRY(share.target.writer(stop)), "plan", std::move(update));
}

// Gives it the tables of the planning job, as its own target sees them.
Result<std::vector<DueChunk>> take_chunks(Job& share, const Shard& shard,
                                          const std::vector<ActiveTable>& chosen) {
  std::vector<DueChunk> all = due_chunks(share.state);
  std::multimap<TableId, DueChunk*> own;
  for (DueChunk& due : all)
    if (due.shard == shard.number) own.emplace(due.table, &due);
  std::vector<DueChunk> chunks;
  share.progress.rows_expected = share.progress.rows.load();
  for (const ActiveTable& table : chosen) {
    const auto [first, last] = own.equal_range(table.state.id());
    if (first == last) continue;
    TRY(check_still_in_place(share.target, table.state.plan));
    share.tables.emplace_back(table.state,
                              TRY(TableFit::of(table.state.plan, share.target.dialect())),
                              table.estimated_rows, table.estimated_bytes);
    for (auto each = first; each != last; ++each) {
      chunks.push_back(std::move(*each->second));
      share.progress.rows_expected += table.estimated_rows / table.state.planned.size();
    }
  }
  share.progress.tables = share.tables.size();
  share.progress.stage = Stage::copying;
  return chunks;
}

Result<void> copy_own_chunks(const Shard& shard, const Connectors& connect,
                             const Settings& settings, Progress& progress,
                             const std::stop_token& stop, Trial& trial) {
  const std::unique_ptr<Source> source = TRY(connect.source());
  TRY(check_can_join(shard, *TRY(connect.target()), settings.job_name));
  trial.may_repeat = true;
  std::unique_ptr<Target> target =
      TRY(wait_for_turn(connect, settings.job_name, shard, progress, stop));
  TRY(check_can_join(shard, *target, settings.job_name));
  Job job{.mode = Mode::copy,
          .settings = settings,
          .source = *source,
          .target = *target,
          .progress = progress,
          .is_shard = true};
  TRY(prepare(job, connect, stop));
  if (!has_tables_to_copy(job)) return {};
  if (!job.state.sharding) TRY(deal_out(job, shard, stop));

  // While it still has the job, so that none who gathers can miss it.
  const std::unique_ptr<Target> own = TRY(connect.target_of(shard.job_name(settings.job_name)));
  TRY(own->lock());
  TRY(own->claim());
  TRY(own->take_version(TRY(target->take_version(0))));
  Job share{.mode = Mode::copy,
            .settings = settings,
            .source = *source,
            .target = *own,
            .progress = progress,
            .is_shard = true,
            .log = job.log,
            .state = std::move(job.state),  // Its tables stay where they are.
            .record = job.record};
  target.reset();

  TRY(resume_share(share, share.state.sharding.value_or(Sharding()), stop));
  const Result<void> copied = copy_chunks(share, TRY(take_chunks(share, shard, job.tables)), stop);
  trial.made_progress = share.commits > 0;
  return copied;
}

}  // namespace

// Each looks after its last commit, so one of them at least sees that all is in.
Result<void> copy_share(const Shard& shard, const Connectors& connect, const Settings& settings,
                        Progress& progress, const std::stop_token& stop, JobReport& report) {
  return keep_trying(settings, progress, stop, [&](Trial& trial) -> Result<void> {
    TRY(copy_own_chunks(shard, connect, settings, progress, stop, trial));
    const std::unique_ptr<Target> target = TRY(connect.target());
    // What is gathered meanwhile leaves its shard only once it is in the job's state.
    const std::map<std::string, StoredState> others = TRY(target->other_jobs());
    JobState state = TRY(JobState::from(TRY(target->state())));
    TRY(absorb_all(others, settings.job_name, state));
    report = JobReport::of(state, target->dialect(), nullptr);
    return {};
  });
}

}  // namespace rowferry
