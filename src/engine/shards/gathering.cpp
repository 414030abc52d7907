#include "engine/shards/gathering.h"

#include "engine/shards/turns.h"

namespace rowferry {
namespace {

// The shard that finishes the job knows that the others are only on their way out.
Result<std::unique_ptr<Target>> fence_out(const Shard& shard, Job& job, const Connectors& connect,
                                          const std::stop_token& stop) {
  const std::string name = shard.job_name(job.settings.job_name);
  if (job.settings.shard) return wait_for_turn(connect, name, {}, job.progress, stop);
  std::unique_ptr<Target> theirs = TRY(connect.target_of(name));
  const Result<void> taken = lock_and_claim(*theirs);
  if (taken) return theirs;
  if (taken.error().fault != Fault::unsafe || !TRY(theirs->is_locked_by_another()))
    return Failure(taken.error());
  return fail(Fault::unsafe, "shard {} of the job '{}' is still running", shard.number,
              job.settings.job_name)
      .hint("wait until the shards have ended, or stop them and run this again");
}

}  // namespace

Result<void> gather_shards(Job& job, const Connectors& connect, const std::stop_token& stop) {
  TRY(job.target.claim());
  job.state = TRY(JobState::read(job.target));
  const std::unique_ptr<Writer> writer = TRY(job.target.writer(stop));
  const std::uint32_t count = job.state.sharding.value_or(Sharding()).count;
  for (Shard shard; shard.number < count; ++shard.number) {
    const std::unique_ptr<Target> theirs = TRY(fence_out(shard, job, connect, stop));
    TRY(job.target.take_version(TRY(theirs->take_version(0))));
    const StoredState stored = TRY(theirs->state());
    if (stored.empty()) continue;
    TRY(job.commit(*writer, "gather", absorb(TRY(JobState::of_shard(stored)), job.state)));
    TRY(TRY(theirs->writer(stop))->commit(erasure_of(stored)));
  }
  StateUpdate update;
  erase_sharding(update);
  return job.commit(*writer, "gather", std::move(update));
}

}  // namespace rowferry
