#include "engine/verify/table_comparison.h"

#include <deque>
#include <mutex>

#include "engine/chunk_queue.h"
#include "engine/expiry.h"
#include "engine/verify/digests.h"
#include "engine/verify/row_matcher.h"

namespace rowferry {
namespace {

constexpr std::size_t bucket_count = 1 << 16;
constexpr std::size_t small_bucket_count = 1 << 10;
constexpr std::size_t max_parts = 64;  // Each is an open file.
constexpr std::size_t part_batch_size = std::size_t{64} << 10;
// What the matcher needs for a row, beyond copies of the row itself.
constexpr std::size_t matching_bytes_per_row = 96;

// The rows of some buckets. Those of the source are kept as inserts, the target's as removes.
struct Part {
  explicit Part(SpoolSpace& space) : spool(space, 2 * part_batch_size) {}

  Spool spool;
  Batch open;
  std::uint64_t bytes = 0;
};

class Comparison {
 public:
  Comparison(const TableToCompare& table, const TableFit& fit, BothSides& sides,
             const Verification& verification)
      : table_(table),
        fit_(fit),
        sides_(sides),
        run_(verification),
        digests_(table.estimated_bytes < (1 << 20) ? small_bucket_count : bucket_count),
        verdict_{table.plan.source.name.text()} {
    for (const ComputedColumn& each : table.plan.target.computed)
      verdict_.unchecked.push_back(each.column.name);
  }

  Result<TableVerdict> run() {
    sides_.attach_stamps(false);
    TRY(scan([&](const BadValue& bad) { return on_bad_value(bad); },
             [&](Side side, const Batch& rows) { return digest(side, rows); }));
    const std::uint64_t known = verdict_.differences;
    bool any_differs = false;
    sides_.attach_stamps(table_.plan.target.has_stamps);
    for (std::size_t next = 0; next < digests_.size();) {
      std::deque<Part> parts;
      std::vector<Part*> part_of(digests_.size());
      next = assign_parts(next, parts, part_of);
      if (parts.empty()) break;
      any_differs = true;
      TRY(collect(part_of));
      for (Part& part : parts) TRY(match(part, part_of));
    }
    // Cells that both sides let expire may differ in one pass, and be gone from both in the next.
    const bool explained = verdict_.expired > 0 || table_.plan.target.has_stamps;
    if (any_differs && !explained && verdict_.differences == known) {
      report({.sort = Difference::Sort::table,
              .plan = table_.plan,
              .detail = "its rows changed while they were compared; verify it when it is quiet"});
    }
    return verdict_;
  }

 private:
  Result<void> scan(const BadValueHandler& on_bad, const BothSides::Visitor& visit) {
    const auto rows =
        rows_per_chunk(run_.settings.chunk_rows, table_.estimated_rows, table_.estimated_bytes);
    return sides_.scan(table_.plan, fit_, rows, on_bad, visit);
  }

  void report(const Difference& difference) {
    verdict_.differences += difference.copies;
    run_.sink(difference);
  }

  Result<void> on_bad_value(const BadValue& bad) {
    const std::scoped_lock lock(mutex_);
    ++(bad.is_mended ? verdict_.mended : verdict_.source_rows);
    if (bad.is_mended) return {};
    if (bad.is_rejected(table_.rejects_bad_values)) {
      ++verdict_.rejected;
    } else {
      report({.sort = Difference::Sort::unfit,
              .plan = table_.plan,
              .row = bad.row,
              .columns = {bad.column},
              .detail = std::string(bad.misfit)});
    }
    return {};
  }

  Result<void> digest(Side side, const Batch& rows) {
    RowHasher hasher(table_.plan, digests_.size());
    for (const Row row : rows)
      digests_.add(side, hasher.hash(row), row.encoded().size() + matching_bytes_per_row);
    if (side == Side::source) {
      run_.progress.rows += rows.rows();
      run_.progress.bytes += rows.encoded().size();
    }
    const std::scoped_lock lock(mutex_);
    (side == Side::source ? verdict_.source_rows : verdict_.target_rows) += rows.rows();
    return {};
  }

  // Shares out as many differing buckets as one pass has room for. Returns the first that is left.
  std::size_t assign_parts(std::size_t bucket, std::deque<Part>& parts,
                           std::vector<Part*>& part_of) {
    const std::uint64_t part_size = run_.settings.memory_share();
    const std::uint64_t limit =
        std::clamp<std::uint64_t>(run_.spool.limit / part_size / 2, 1, max_parts);
    for (; bucket < digests_.size(); ++bucket) {
      if (!digests_.differs(bucket)) continue;
      if (parts.empty() || parts.back().bytes + digests_.bytes(bucket) > part_size) {
        if (parts.size() == limit) break;
        parts.emplace_back(run_.spool);
      }
      parts.back().bytes += digests_.bytes(bucket);
      part_of[bucket] = &parts.back();
    }
    return bucket;
  }

  Result<void> collect(const std::vector<Part*>& part_of) {
    const auto already_counted = [](const BadValue& /*bad*/) { return Result<void>(); };
    return scan(already_counted, [&](Side side, const Batch& rows) -> Result<void> {
      RowHasher hasher(table_.plan, digests_.size());
      for (const Row row : rows) {
        Part* const part = part_of[hasher.hash_key(row) % part_of.size()];
        if (part == nullptr) continue;
        const std::scoped_lock lock(mutex_);
        part->open.add_row(side == Side::source ? Op::insert : Op::remove, row.cells());
        if (part->open.encoded().size() >= part_batch_size)
          TRY(part->spool.append(std::exchange(part->open, Batch())));
      }
      return {};
    });
  }

  Result<void> match(Part& part, const std::vector<Part*>& part_of) {
    TRY(part.spool.append(std::move(part.open)));
    RowMatcher matcher(table_.plan);
    while (const std::optional<Batch> rows = TRY(part.spool.take()))
      for (const Row row : *rows)
        matcher.add(row.op() == Op::insert ? Side::source : Side::target, row);
    ExpiredCells expired(table_.plan);
    TRY(expired.recall(table_.expiry_file, [&](std::uint64_t key_hash) {
      return part_of[key_hash % part_of.size()] == &part;
    }));
    matcher.report([&](const Difference& difference) {
      expired.explain(difference) ? void(++verdict_.expired) : report(difference);
    });
    return {};
  }

  const TableToCompare& table_;
  const TableFit& fit_;
  BothSides& sides_;
  const Verification& run_;
  Digests digests_;
  std::mutex mutex_;  // Guards the verdict and the parts during a scan.
  TableVerdict verdict_;
};

}  // namespace

Result<TableVerdict> compare_table(const TableToCompare& table, const Dialect& dialect,
                                   BothSides& sides, const Verification& verification) {
  const TableFit fit = TRY(TableFit::of(table.plan, dialect));
  return Comparison(table, fit, sides, verification).run();
}

}  // namespace rowferry
