#include "engine/verify/both_sides.h"

#include "engine/chunk_queue.h"
#include "engine/workers.h"

namespace rowferry {

Result<std::unique_ptr<BothSides>> BothSides::open(Source& source, Target& target,
                                                   const Settings& settings,
                                                   const std::stop_token& stop) {
  std::unique_ptr<BothSides> sides(new BothSides(settings.rows_per_second, stop));
  sides->target_ = TRY(target.reader(sides->stop_.get_token()));
  while (sides->sources_.size() < settings.workers)
    sides->sources_.push_back(TRY(source.reader(sides->stop_.get_token())));
  return sides;
}

void BothSides::attach_stamps(bool wanted) {
  target_->attach_stamps(wanted);
  for (const std::unique_ptr<SourceReader>& reader : sources_) reader->attach_stamps(wanted);
}

Result<void> BothSides::scan(const TablePlan& plan, const TableFit& fit, std::uint64_t chunk_rows,
                             const BadValueHandler& on_bad, const Visitor& visit) {
  ChunkQueue queue;
  queue.add(plan.source, chunk_rows, {});
  const auto work = [&](std::size_t worker, const std::stop_token& stop) -> Result<void> {
    const std::stop_callback hang_up(stop, Stopper{&stop_});
    if (worker == sources_.size())
      return target_->scan(plan.target, {},
                           [&](const Batch& rows) { return visit(Side::target, rows); });
    Reader& reader = *sources_[worker];
    Batch spare;
    while (const std::optional<ChunkQueue::Task> task = TRY(queue.take(reader, stop))) {
      TRY(reader.scan(plan.source, task->range, [&](const Batch& rows) -> Result<void> {
        TRY(visit(Side::source, *TRY(fit.apply(rows, spare, on_bad))));
        return pace_.wait(rows.rows(), stop);
      }));
    }
    return {};
  };
  return run_workers(sources_.size() + 1, stop_.get_token(), work);
}

}  // namespace rowferry
