#include "engine/repair/idle_table.h"

#include "mapping/rules.h"

namespace rowferry {
namespace {

RulesOfTable but_for_bad_values(RulesOfTable rules) {
  for (auto& [column, rule] : rules.columns) rule.on_bad_value.reset();
  std::erase_if(rules.columns, [](const auto& entry) { return entry.second == ColumnRule(); });
  return rules;
}

// DDL may lie in the part of the log that is passed over.
bool is_logged_alike(const Table& planned, const Table& listed) {
  const auto coding = [](const Column& column) {
    return std::tuple(column.charset, column.type.labels, column.nullable);
  };
  return std::ranges::equal(planned.columns, listed.columns, {}, coding, coding);
}

}  // namespace

Result<IdleTable> IdleTable::open(Sitting& sitting, TableToCompare& table, const JobState& state) {
  IdleTable idle(sitting, table, state);
  TablePlan& plan = idle.stored_.plan;
  const std::string name = plan.source.name.text();
  if (const std::optional<Rules>& given = sitting.verification.settings.rules) {
    const RulesOfTable rules = TRY(rules_for(*given, plan.source));
    if (but_for_bad_values(rules) != but_for_bad_values(plan.rules)) {
      return fail(Fault::unsafe, "{} was copied with other rules", name)
          .hint("change only on_bad_value, or copy it again with --recopy {}", name);
    }
    table.plan.rules = plan.rules = rules;
  }
  if (idle.stored_.rejected() > 0 && !table.retyped.empty()) {
    plan.target.columns = table.plan.target.columns;
    table.retyped.clear();
  }
  return idle;
}

Result<void> IdleTable::commit(StateUpdate update) {
  store(id(), stored_.progress, update);
  return TRY(sitting_.target.writer(sitting_.stop))->commit(update);
}

// The standing's own position, if nothing has happened to the table since.
Result<Position> IdleTable::end_of_its_changes() const {
  if (!sitting_.standing) return Position();
  Log& log = sitting_.standing->log();
  const Window window{TRY(sitting_.standing->of(table_.plan)).value_or(Position()),
                      TRY(log.head())};
  // It is made just as it was at that position.
  if (table_.plan.target.is_keyless()) return window.low;
  const TableFit fit = TRY(TableFit::of(table_.plan, sitting_.target.dialect()));
  bool was_written = false;
  const auto note = [&](const Batch& /*rows*/) {
    was_written = true;
    return Result<void>();
  };
  const Clarity clarity = TRY(read_logged_rows(log, table_.plan, fit, window, sitting_.stop, note));
  return was_written || clarity != Clarity::clear ? window.high : window.low;
}

Result<void> IdleTable::write(Corrections& corrections) {
  TableProgress& progress = stored_.progress;
  if (progress.replay_from && !is_written_) {
    progress.phase = Phase::outdated;
    TRY(commit({}));
  }
  is_written_ = true;
  const std::unique_ptr<Writer> writer = TRY(sitting_.target.writer(sitting_.stop));
  // Rows of mixed age may repeat a value. The next sync builds the indexes again.
  if (sitting_.standing && progress.has_unique_indexes && stored_.plan.origin == Origin::created &&
      TRY(end_of_its_changes()) != TRY(sitting_.standing->of(table_.plan))) {
    progress.has_unique_indexes = false;
    TRY(commit({}));
    TRY(writer->evolve(stored_.plan.target, SchemaStep::drop_unique_indexes));
    TRY(writer->commit({}));
  }
  return corrections.apply(*writer, [](Row /*row*/) { return false; });
}

Result<bool> IdleTable::has_lost_its_place() const {
  if (!sitting_.standing) return false;
  if (stored_.progress.phase == Phase::outdated) return true;
  Log& log = sitting_.standing->log();
  const std::optional<Position> from = resume_position(stored_.progress, state_.stream, log);
  const Result<void> readable = from ? log.check_position(*from) : Result<void>();
  if (!readable && readable.error().fault != Fault::expired) return Failure(readable.error());
  return !readable;
}

Result<void> IdleTable::close(const Compared& compared) {
  TableProgress& progress = stored_.progress;
  const bool has_moved = TRY(has_lost_its_place());
  const TablePlan& before = state_.tables.at(id()).plan;
  if (!has_moved && !is_written_ && before.rules == stored_.plan.rules &&
      before.target == stored_.plan.target && progress.rejected == compared.verdict.rejected)
    return {};
  if (has_moved && !is_logged_alike(stored_.plan.source, table_.listed.table)) {
    progress.phase = Phase::outdated;
  } else if (has_moved && sitting_.standing) {
    stored_.plan.source.references = table_.listed.table.references;
    progress.replay_from = TRY(sitting_.standing->of(table_.plan));
    progress.consistent_at = TRY(end_of_its_changes());
    progress.phase = progress.consistent_at == progress.replay_from && progress.has_unique_indexes
                         ? Phase::in_step
                         : Phase::copied;
    progress.follows_job = false;
  }
  progress.rejected = compared.verdict.rejected;
  progress.mended = compared.mended;
  StateUpdate update;
  store(stored_.plan, update);
  if (state_.job) {
    JobRecord job = *state_.job;
    job.rules = sitting_.verification.settings.rules.value_or(job.rules);
    store(job, update);
  }
  return commit(std::move(update));
}

}  // namespace rowferry
