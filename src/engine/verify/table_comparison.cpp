#include "engine/verify/table_comparison.h"

#include <deque>
#include <mutex>

#include "engine/chunk_queue.h"
#include "engine/expiry.h"
#include "engine/verify/digests.h"
#include "engine/verify/suspects.h"
#include "model/pause.h"

namespace rowferry {
namespace {

constexpr std::size_t bucket_count = 1 << 16;
constexpr std::size_t small_bucket_count = 1 << 10;
constexpr std::size_t max_parts = 64;  // Each is an open file.
constexpr std::size_t part_batch_size = std::size_t{64} << 10;
// What the matcher needs for a row, beyond copies of the row itself.
constexpr std::size_t matching_bytes_per_row = 128;
constexpr std::chrono::milliseconds between_readings{250};

Side side_of(Side side, Row row) {
  return takes_away(row.op()) == (side == Side::source) ? Side::target : Side::source;
}

// The rows of some buckets, and then the logged changes to them.
class Part {
 public:
  explicit Part(SpoolSpace& space) : spool_(space, 2 * part_batch_size) {}

  Result<void> add(Side side, Row row) {
    return append(read, side == Side::source ? Op::insert : Op::remove, row);
  }
  Result<void> recall(Row change) { return append(logged, change.op(), change); }

  Result<void> empty_into(RowMatcher& matcher) {
    TRY(spool_.append(std::move(open_)));
    while (const std::optional<Batch> rows = TRY(spool_.take())) {
      for (const Row row : *rows)
        rows->table() == logged ? matcher.recall(row)
                                : matcher.add(side_of(Side::source, row), row);
    }
    return {};
  }

 private:
  enum Sort : TableId { read, logged };

  Result<void> append(Sort sort, Op op, Row row) {
    if (open_.table() != sort || open_.encoded().size() >= part_batch_size)
      TRY(spool_.append(std::exchange(open_, Batch(sort))));
    open_.add_row(op, row.cells());
    return {};
  }

  Spool spool_;
  Batch open_{read};
};

// As many differing buckets as one reading has room for, shared out among parts.
struct Sharing {
  static constexpr std::uint8_t none = 0xFF;

  std::vector<std::uint8_t> part_of_bucket;
  std::size_t parts = 0;

  std::uint8_t part_of(std::uint64_t key_hash) const {
    return part_of_bucket[key_hash % part_of_bucket.size()];
  }
};

class Comparison {
 public:
  Comparison(const TableToCompare& table, const TableFit& fit, bool is_atomic, BothSides& sides,
             const Standing* standing, const Verification& verification, std::stop_token stop)
      : table_(table),
        fit_(fit),
        is_atomic_(is_atomic),
        sides_(sides),
        standing_(standing),
        run_(verification),
        stop_(std::move(stop)),
        digests_(table.listed.bytes < (1 << 20) ? small_bucket_count : bucket_count),
        result_{blank_verdict(table)} {}

  Result<Compared> run() {
    sides_.attach_stamps(false);
    const Reading whole = reading(std::bind_front(&Comparison::on_bad_value, this),
                                  std::bind_front(&Comparison::digest, this));
    TRY(is_level() ? note(TRY(sides_.scan_level(whole, *standing_))) : sides_.scan(whole));
    const std::uint64_t known = verdict_.differences;
    bool any_differs = false;
    sides_.attach_stamps(table_.plan.target.has_stamps);
    for (std::size_t next = 0; next < digests_.size() && !result_.was_altered;) {
      const Sharing sharing = share_out(next);
      any_differs |= sharing.parts > 0;
      if (sharing.parts > 0) TRY(settle(sharing));
    }
    // Cells that both sides let expire may differ in one pass, and be gone from both in the next.
    const bool explained = verdict_.expired > 0 || table_.plan.target.has_stamps;
    if (any_differs && !explained && verdict_.differences == known && standing_ == nullptr) {
      report({.sort = Difference::Sort::table,
              .plan = table_.plan,
              .detail = "its rows changed while they were compared; verify it when it is quiet, "
                        "or beside a sync"});
    }
    return result_;
  }

 private:
  bool is_level() const { return standing_ != nullptr && table_.plan.target.is_keyless(); }

  Reading reading(BadValueHandler on_bad, decltype(Reading::visit) visit) const {
    return {table_.plan, fit_,
            rows_per_chunk(run_.settings.chunk_rows, table_.listed.rows, table_.listed.bytes),
            std::move(on_bad), std::move(visit)};
  }

  Result<void> note(const Meanwhile& meanwhile) {
    clarity_ = meanwhile.clarity;
    result_.was_altered = clarity_ == Clarity::altered;
    result_.window = {result_.window.value_or(meanwhile.window).low, meanwhile.window.high};
    return {};
  }

  void report(const Difference& difference) {
    (difference.sort == Difference::Sort::unsettled ? verdict_.unsettled : verdict_.differences) +=
        difference.copies;
    run_.sink(difference);
  }

  Result<void> on_bad_value(const BadValue& bad) {
    const std::scoped_lock lock(mutex_);
    ++(bad.is_mended ? verdict_.mended : verdict_.source_rows);
    if (bad.is_mended) {
      ++result_.mended[bad.column_name()];
    } else if (bad.is_rejected(table_.rejects_bad_values)) {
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
    std::uint64_t taken_away = 0;
    for (const Row row : rows) {
      digests_.add(side_of(side, row), hasher.hash(row),
                   row.encoded().size() + matching_bytes_per_row);
      taken_away += takes_away(row.op()) ? 1 : 0;
    }
    if (side == Side::source) {
      run_.progress.rows += rows.rows();
      run_.progress.bytes += rows.encoded().size();
    }
    const std::scoped_lock lock(mutex_);
    (side == Side::source ? verdict_.source_rows : verdict_.target_rows) +=
        rows.rows() - 2 * taken_away;
    return {};
  }

  // Moves `bucket` on to the first that is left.
  Sharing share_out(std::size_t& bucket) const {
    const std::uint64_t part_size = run_.settings.memory_share();
    const std::uint64_t limit =
        std::clamp<std::uint64_t>(run_.spool.limit / part_size / 2, 1, max_parts);
    Sharing sharing{std::vector(digests_.size(), Sharing::none)};
    for (std::uint64_t bytes = 0; bucket < digests_.size(); ++bucket) {
      if (!digests_.differs(bucket)) continue;
      if (sharing.parts == 0 || bytes + digests_.bytes(bucket) > part_size) {
        if (sharing.parts == limit) break;
        ++sharing.parts;
        bytes = 0;
      }
      bytes += digests_.bytes(bucket);
      sharing.part_of_bucket[bucket] = std::uint8_t(sharing.parts - 1);
    }
    return sharing;
  }

  Result<void> settle(const Sharing& sharing) {
    for (Suspects suspects(is_atomic_, run_.settings.memory_share());;) {
      std::deque<Part> parts;
      while (parts.size() < sharing.parts) parts.emplace_back(run_.spool);
      TRY(collect([&](std::uint64_t key_hash) {
        const std::uint8_t part = sharing.part_of(key_hash);
        return part == Sharing::none || !suspects.wants(key_hash) ? nullptr : &parts[part];
      }));
      if (result_.was_altered) return {};
      for (std::size_t i = 0; i < parts.size(); ++i)
        TRY(match(parts[i], suspects,
                  [&](std::uint64_t key) { return sharing.part_of(key) == i; }));
      if (!suspects.carry_over()) return {};
      pause_for(between_readings, stop_);
      has_waited_ =
          TRY(standing_->wait_for(result_.window.value_or(Window()).high, run_.settings, stop_));
    }
  }

  Result<void> collect(const std::function<Part*(std::uint64_t key_hash)>& part_of) {
    const auto hand_out = [&](const Batch& rows, const auto& put) -> Result<void> {
      RowHasher hasher(table_.plan, digests_.size());
      for (const Row row : rows) {
        Part* const part = part_of(hasher.hash_key(row));
        if (part == nullptr) continue;
        const std::scoped_lock lock(mutex_);
        TRY(put(*part, row));
      }
      return {};
    };
    const auto already_counted = [](const BadValue& /*bad*/) { return Result<void>(); };
    const Reading again = reading(already_counted, [&](Side side, const Batch& rows) {
      return hand_out(rows, [&](Part& part, Row row) { return part.add(side_of(side, row), row); });
    });
    if (standing_ == nullptr) return sides_.scan(again);
    if (is_level()) return note(TRY(sides_.scan_level(again, *standing_)));
    return note(TRY(sides_.scan_and_recall(again, *standing_, [&](const Batch& changes) {
      return hand_out(changes, std::mem_fn(&Part::recall));
    })));
  }

  Suspects::Verdict judge(const Mismatch& mismatch, Suspects& suspects) const {
    using enum Suspects::Verdict;
    if (standing_ == nullptr) return different;
    // Nothing will bring a target that stands still up to date, but a replay of what is logged.
    if (!standing_->moves() && !is_level()) return mismatch.is_explained ? equal : different;
    return suspects.judge(mismatch, has_waited_ ? clarity_ : Clarity::obscure);
  }

  Result<void> match(Part& part, Suspects& suspects,
                     const std::function<bool(std::uint64_t key_hash)>& is_in_part) {
    RowMatcher matcher(table_.plan);
    TRY(part.empty_into(matcher));
    ExpiredCells expired(table_.plan);
    for (const std::filesystem::path& file : table_.expiry_files)
      TRY(expired.recall(file, is_in_part));
    matcher.report([&](const Mismatch& mismatch) {
      const Suspects::Verdict verdict = judge(mismatch, suspects);
      if (verdict == Suspects::Verdict::unsettled) {
        report({.sort = Difference::Sort::unsettled,
                .plan = table_.plan,
                .row = mismatch.differences[0].row,
                .detail = "it may have changed each time that it was read"});
      }
      if (verdict != Suspects::Verdict::different) return;
      for (const Difference& difference : mismatch.differences)
        expired.explain(difference) ? void(++verdict_.expired) : report(difference);
    });
    return {};
  }

  const TableToCompare& table_;
  const TableFit& fit_;
  const bool is_atomic_;
  BothSides& sides_;
  const Standing* standing_;
  const Verification& run_;
  const std::stop_token stop_;
  Digests digests_;
  Clarity clarity_ = Clarity::clear;  // Of the latest reading.
  bool has_waited_ = true;            // The target had passed the reading before it.
  std::mutex mutex_;                  // Guards the verdict and the parts during a scan.
  Compared result_;
  TableVerdict& verdict_ = result_.verdict;
};

}  // namespace

TableVerdict blank_verdict(const TableToCompare& table) {
  TableVerdict verdict{.name = table.plan.source.name.text(), .notes = table.notes};
  for (const ComputedColumn& each : table.plan.target.computed)
    verdict.unchecked.push_back(each.column.name);
  return verdict;
}

Result<Compared> compare_table(const TableToCompare& table, const Target& target, BothSides& sides,
                               const Standing* standing, const Verification& verification,
                               const std::stop_token& stop) {
  const TableFit fit = TRY(TableFit::of(table.plan, target.dialect()));
  const bool is_atomic = target.capabilities().atomicity == Atomicity::job || standing == nullptr ||
                         !standing->moves();
  return Comparison(table, fit, is_atomic, sides, standing, verification, stop).run();
}

}  // namespace rowferry
