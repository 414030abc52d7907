#include "engine/cutover/finishing.h"

#include "engine/crash_point.h"
#include "mapping/extras.h"
#include "mapping/plan.h"

namespace rowferry {
namespace {

// None unless the target could be a source too, and we may read its log.
Result<std::optional<Position>> end_of_targets_log(const Connectors& connect) {
  const auto read = [&]() -> Result<std::optional<Position>> {
    const std::unique_ptr<Source> target = TRY(connect.back().source());
    Log* const log = TRY(target->log());
    return log == nullptr ? std::nullopt : std::optional(TRY(log->head()));
  };
  Result<std::optional<Position>> end = read();
  return end || end.error().fault == Fault::unreachable ? std::move(end) : std::nullopt;
}

}  // namespace

Result<Finishing> Finishing::plan(Source& source, Target& target, const JobState& state) {
  Finishing all{.left_behind =
                    TRY(source.catalog(state.job.value_or(JobRecord()).selection)).left_behind};
  for (const auto& [id, table] : state.tables) {
    const TablePlan& plan = table.plan;
    add_left_behind(plan, all.left_behind);
    const TableExtras extras =
        in_target(TRY(source.extras(plan.source.name)), plan, state, target.dialect());
    all.touches.append_range(
        TRY(target.finishing_touches(plan.target, extras, plan.origin == Origin::created)));
  }
  std::ranges::stable_sort(all.touches, {}, &Touch::turn);
  return all;
}

Result<void> Finishing::make(Touch::Turn turn, Target* target) {
  for (const Touch& touch : touches) {
    if (touch.turn != turn) continue;
    if (const Result<void> made = target != nullptr ? target->perform(touch) : Result<void>();
        !made) {
      const Fault fault = made.error().fault;
      if (fault == Fault::unreachable || fault == Fault::interrupted) return made;
      failures.push_back(touch.subject + ": " + made.error().message);
      continue;
    }
    for (const auto& [sort, names] : touch.carries) {
      carried[sort].append_range(names);
      for (const std::string& name : names) std::erase(left_behind[sort], name);
      if (left_behind[sort].empty()) left_behind.erase(sort);
    }
  }
  return {};
}

Result<void> hand_over(const Connectors& connect, Target& target, const JobState& state,
                       const std::optional<Position>& position, Finishing& finishing,
                       const std::stop_token& stop,
                       const std::function<Result<void>()>& after_schema) {
  CutoverRecord record = state.cutover.value_or(CutoverRecord{position});
  const auto keep = [&]() -> Result<void> {
    StateUpdate update;
    store(record, update);
    crash_point("before", "cutover");
    TRY(TRY(target.writer(stop))->commit(update));
    crash_point("after", "cutover");
    return {};
  };
  if (!state.cutover) TRY(keep());
  TRY(finishing.make(Touch::Turn::columns, &target));
  TRY(finishing.make(Touch::Turn::constraints, &target));
  if (std::exchange(record.is_finished, true)) return {};
  if (after_schema) TRY(after_schema());
  if (record.position) record.target_position = TRY(end_of_targets_log(connect));
  return keep();
}

}  // namespace rowferry
