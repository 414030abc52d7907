#include "engine/follow.h"

#include "engine/applier.h"
#include "engine/copy.h"
#include "engine/event_queue.h"
#include "engine/holding.h"
#include "engine/workers.h"

namespace rowferry {
namespace {

// The held log may begin before a table's position, which can have moved since.
Result<void> replay_held(HeldLog& held, const Log& log, const std::vector<Subscription>& tables,
                         EventQueue& queue, const std::stop_token& stop) {
  std::map<TableId, Position> starts;
  for (const Subscription& table : tables) starts[table.table.id] = table.from;
  const Position first = earliest(log, tables);
  Position end;
  while (std::optional<Event> event = TRY(held.next())) {
    bool wanted = true;
    if (const auto* begin = std::get_if<Begin>(&*event)) {
      end = begin->end;
      wanted = !log.covers(first, end);
    } else if (const auto* batch = std::get_if<Batch>(&*event)) {
      wanted = starts.contains(batch->table()) && !log.covers(starts.at(batch->table()), end);
    } else {
      wanted = !log.covers(first, std::get<Commit>(*event).position);
    }
    if (wanted) TRY(queue.push(*std::move(event), stop));
  }
  return {};
}

// Returns only when it fails.
Result<void> read_log(Job& job, const std::vector<Subscription>& tables, EventQueue& queue,
                      const std::stop_token& stop) {
  if (job.held) TRY(replay_held(*job.held, *job.log, tables, queue, stop));
  const std::unique_ptr<EventStream> stream =
      TRY(job.log->follow(after_held_log(job, tables), job.newcomers, stop));
  for (;;) TRY(queue.push(TRY(stream->next()), stop));
}

class Follower {
 public:
  Follower(Job& job, Writer& writer, Position start)
      : job_(job), log_(*job.log), writer_(writer), applier_(job, writer, std::move(start)) {
    if (job.held) held_until_ = job.held->end();
    for (const ActiveTable& table : job.tables) {
      if (table.state.progress.phase == Phase::in_step) continue;
      behind_.push_back(&table.state);
      if (!log_.covers(goal_, consistent_at(table.state))) goal_ = consistent_at(table.state);
    }
  }

  Result<void> run(EventQueue& queue, const std::stop_token& stop) {
    TRY(drop_early_unique_indexes());
    while (!TRY(commit_and_settle())) {
      Result<void> added =
          queue.take_all(stop).and_then([&](std::vector<Event> events) { return add(events); });
      if (added) continue;
      if (!writer_failed_ && !stop.stop_requested()) TRY(applier_.salvage());
      return added;
    }
    return {};
  }

 private:
  static Position consistent_at(const TableState& table) {
    return table.progress.consistent_at.value_or(Position());
  }

  Result<void> add(std::vector<Event>& events) {
    for (Event& event : events) {
      Result<void> added = applier_.add(std::move(event));
      writer_failed_ = !added && added.error().fault != Fault::bad_value;
      TRY(std::move(added));
    }
    return {};
  }

  // A copy has built them, but replay over chunks of mixed age may briefly repeat a value.
  Result<void> drop_early_unique_indexes() {
    for (TableState* const table : behind_) {
      const TableProgress& progress = table->progress;
      if (progress.has_unique_indexes &&
          !log_.covers(progress.replay_from.value_or(Position()), consistent_at(*table)))
        TRY(set_unique_indexes(job_, writer_, *table, false, progress));
    }
    return {};
  }

  // True when the job should end.
  Result<bool> commit_and_settle() {
    TRY(applier_.commit_if_due(!caught_up_ && log_.covers(applier_.gathered(), goal_)));
    if (applier_.in_transaction()) return false;
    const Position& position = applier_.committed();
    if (!held_is_deleted_ && (!held_until_ || log_.covers(position, *held_until_))) {
      delete_held_log(job_);
      held_is_deleted_ = true;
    }
    if (caught_up_ || !log_.covers(position, goal_)) return false;
    for (TableState* const table : behind_) {
      TableProgress progress = table->progress;
      progress.phase = Phase::in_step;
      TRY(set_unique_indexes(job_, writer_, *table, true, progress));
    }
    caught_up_ = true;
    job_.progress.inform("caught up at " + log_.describe(position));
    return job_.settings.until_caught_up;
  }

  Job& job_;
  const Log& log_;
  Writer& writer_;
  Applier applier_;
  std::vector<TableState*> behind_;
  Position goal_ = job_.newcomers.after;
  bool caught_up_ = false;
  bool writer_failed_ = false;
  std::optional<Position> held_until_;
  bool held_is_deleted_ = false;
};

}  // namespace

Result<void> follow_log(Job& job, const std::stop_token& stop) {
  job.progress.stage = Stage::following;
  if (job.held) TRY(job.held->rewind());
  const std::vector<Subscription> tables = subscriptions(job);
  EventQueue queue(job.settings.memory_share());
  const auto apply = [&](const std::stop_token& own) -> Result<void> {
    const std::unique_ptr<Writer> writer = TRY(job.target.writer(own));
    return Follower(job, *writer, earliest(*job.log, tables)).run(queue, own);
  };
  // The reader's failure waits its turn, so that all before it is applied.
  return run_with_helper(stop, apply, [&](const std::stop_token& own) {
    queue.close(read_log(job, tables, queue, own).error());
    return Result<void>();
  });
}

}  // namespace rowferry
