#include "engine/shards/turns.h"

#include "engine/workers.h"
#include "model/pause.h"

namespace rowferry {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t longest_head_start_seconds = 30;
constexpr int most_unexplained_refusals = 3;

// The first claim creates the tables for the state, which not every target can do twice at once.
Result<void> give_head_start(Target& target, const Shard& shard, const std::stop_token& stop) {
  const auto until = std::chrono::steady_clock::now() +
                     std::chrono::seconds(std::min(shard.number, longest_head_start_seconds));
  while (std::chrono::steady_clock::now() < until && TRY(target.state()).empty() &&
         TRY(target.other_jobs()).empty() && pause_for(100ms, stop)) {
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Target>> wait_for_turn(const Connectors& connect, const std::string& job,
                                              const Shard& shard, Progress& progress,
                                              const std::stop_token& stop) {
  std::unique_ptr<Target> target = TRY(connect.target_of(job));
  TRY(give_head_start(*target, shard, stop));
  for (int refusals = 0, waits = 0; !stop.stop_requested(); pause_for(200ms, stop)) {
    const Result<void> taken = lock_and_claim(*target);
    if (taken) return target;
    if (taken.error().fault != Fault::unsafe) return Failure(taken.error());
    // Its holder may have let go just now.
    refusals = TRY(target->is_locked_by_another()) ? 0 : refusals + 1;
    if (refusals == most_unexplained_refusals) return Failure(taken.error());
    if (++waits == 2) progress.inform("waiting for the process that has the job");
  }
  return interrupted();
}

Result<void> until_unopposed(const std::stop_token& stop,
                             const std::function<Result<void>()>& turn) {
  while (true) {
    Result<void> outcome = turn();
    if (outcome || outcome.error().fault != Fault::superseded || !pause_for(200ms, stop))
      return outcome;
  }
}

}  // namespace rowferry
