#include "engine/applier.h"

#include "engine/netting.h"

namespace rowferry {
namespace {

// What netting needs for a row, beyond the row itself.
constexpr std::size_t netting_bytes_per_row = 64;

std::int64_t seconds_of(const Commit& commit) {
  return commit.time ? commit.time->time_since_epoch().count() : 0;
}

}  // namespace

Applier::Applier(Job& job, Writer& writer, Position start)
    : job_(job),
      writer_(writer),
      rejected_(job.settings.state_dir),
      gathered_{start},
      committed_(std::move(start)) {
  for (const ActiveTable& table : job.tables) tables_[table.state.id()] = &table;
}

Result<void> Applier::add(Event event) {
  if (auto* const rows = std::get_if<Batch>(&event)) return add_rows(std::move(*rows));
  in_transaction_ = std::holds_alternative<Begin>(event);
  if (in_transaction_) return {};
  gathered_ = std::get<Commit>(std::move(event));
  whole_batches_ = batches_.size();
  whole_changes_ = changes_;
  open_transaction_shows_ = false;
  return has_written_ ? commit() : Result<void>();
}

Result<void> Applier::add_rows(Batch rows) {
  const TableId table = rows.table();
  Batch spare(table);
  const Batch* const fitted =
      TRY(tables_.at(table)->fit.apply(rows, spare, [&](const BadValue& bad) -> Result<void> {
        if (!bad.is_mended) TRY(job_.on_bad_value(bad, rejected_));
        BadValues& counts = bad_values_[table];
        ++(bad.is_mended ? counts.mended[bad.column_name()] : counts.rejected);
        open_transaction_shows_ = true;
        return {};
      }));
  for (const Row row : *fitted) changes_ += row.op() == Op::update_before ? 0 : 1;
  has_rows_ = true;
  bytes_ += fitted->memory() + fitted->rows() * netting_bytes_per_row;
  batches_.push_back(std::move(fitted == &spare ? spare : rows));
  if (bytes_ < job_.settings.memory_share()) return {};
  open_transaction_shows_ = true;
  return write();
}

Result<void> Applier::write() {
  std::map<TableId, std::vector<const Batch*>> by_table;
  for (const Batch& batch : batches_) by_table[batch.table()].push_back(&batch);
  for (const auto& [id, changes] : by_table) {
    const TablePlan& plan = tables_.at(id)->state.plan;
    // A merged table may have values that the source never had.
    const bool spare_nulls =
        job_.target.capabilities().nulls_are_costly && plan.origin != Origin::merged;
    TRY(writer_.apply(plan.target, net(plan.target, changes, spare_nulls)));
  }
  batches_.clear();
  bytes_ = whole_batches_ = 0;
  has_written_ = true;
  return {};
}

Result<void> Applier::commit_if_due(bool urgently) {
  if (in_transaction_) return {};
  const bool is_stale = std::chrono::steady_clock::now() - committed_at_ > std::chrono::seconds(1);
  if (has_rows_ || (gathered() != committed_ && (urgently || is_stale))) return commit();
  job_.progress.applied_through = seconds_of(gathered_);
  return {};
}

Result<void> Applier::salvage() {
  if (open_transaction_shows_ || gathered() == committed_) return {};
  batches_.erase(batches_.begin() + std::ptrdiff_t(whole_batches_), batches_.end());
  changes_ = whole_changes_;
  return commit();
}

Result<void> Applier::commit() {
  TRY(write());
  StateUpdate update;
  const StreamProgress stream{gathered(), job_.state.stream.changes + changes_};
  store(stream, update);
  const auto progress_with = [&](TableId id, const BadValues& counts) {
    TableProgress progress = tables_.at(id)->state.progress;
    progress.rejected += counts.rejected;
    progress.mended.add(counts.mended);
    return progress;
  };
  for (const auto& [id, counts] : bad_values_) store(id, progress_with(id, counts), update);
  TRY(job_.commit(writer_, has_rows_ ? "changes" : "position", std::move(update), &rejected_));

  job_.state.stream = stream;
  for (const auto& [id, counts] : std::exchange(bad_values_, {}))
    tables_.at(id)->state.progress = progress_with(id, counts);
  job_.progress.changes += std::exchange(changes_, 0);
  job_.progress.applied_through = seconds_of(gathered_);
  has_rows_ = has_written_ = false;
  whole_changes_ = 0;
  committed_ = gathered();
  committed_at_ = std::chrono::steady_clock::now();
  return {};
}

}  // namespace rowferry
