#include "engine/keyless.h"

#include <map>

namespace rowferry {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int tries_for_a_quiet_window = 5;
constexpr std::chrono::seconds patience{120};

// A row value that was written while a snapshot opened, so that the snapshot may or may not have
// it.
struct Doubt {
  // Copies that were added, less those removed, since the table's position.
  std::int64_t drift = 0;
  bool in_window = false;  // It was written while the latest snapshot opened, too.
  std::int64_t counted = 0;
};

class Scanner {
 public:
  Scanner(const KeylessScan& scan, const BatchSink& sink) : scan_(scan), sink_(sink) {}

  Result<std::optional<Position>> run() {
    if (!scan_.table.has_snapshots) return scan_unprotected();
    std::optional<Position> position = TRY(open_first_snapshot());
    TRY(scan_.reader.scan(scan_.table, {},
                          [&](const Batch& rows) { return pass_on_certain(rows); }));
    for (auto deadline = Clock::now() + patience; !doubts_.empty();) {
      if (TRY(count_again())) deadline = Clock::now() + patience;
      if (Clock::now() > deadline) return never_quiet();
    }
    TRY(scan_.reader.close_snapshot());
    return position;
  }

 private:
  Failure never_quiet() const {
    return fail(Fault::unsafe, "{} has no key, and was written too constantly to be copied exactly",
                scan_.table.name.text())
        .hint("run again at a quieter moment, or give the table a primary key");
  }

  // Calls `visit(row, in_window)` for each change up to the window's end that has not been seen
  // yet.
  template <typename Visit>
  Result<void> read_log(const Window& window, const Visit& visit) {
    if (!stream_) read_to_ = window.low;
    bool in_window = false;
    while (!scan_.log.covers(read_to_, window.high)) {
      if (!stream_) stream_ = TRY(scan_.log.follow({{{scan_.table, read_to_}}}, scan_.stop));
      const Event event = TRY(stream_->next());
      if (const auto* begin = std::get_if<Begin>(&event))
        in_window = !scan_.log.covers(window.low, begin->end);
      if (const auto* commit = std::get_if<Commit>(&event)) read_to_ = commit->position;
      const auto* const batch = std::get_if<Batch>(&event);
      is_obscure_ |= std::holds_alternative<SchemaChange>(event) ||
                     (batch != nullptr && batch->label().cascade != 0);
      if (batch != nullptr && batch->label().cascade == 0)
        for (const Row row : *batch) visit(row, in_window);
    }
    return {};
  }

  // Sets the doubts. False if there are too many to hold, or they are not all known.
  Result<bool> find_doubts(const Window& window) {
    doubts_.clear();
    // After DDL, the stream may have lost the table of this name.
    if (std::exchange(is_obscure_, false)) stream_.reset();
    std::size_t memory = 0;
    TRY(read_log(window, [&](Row row, bool in_window) {
      if (in_window && memory <= scan_.memory &&
          doubts_.try_emplace(std::string(row.cells())).second)
        memory += row.cells().size() + 128;
    }));
    return memory <= scan_.memory && !is_obscure_;
  }

  Result<std::optional<Position>> open_first_snapshot() {
    const auto deadline = Clock::now() + patience;
    for (int tries = 1; Clock::now() < deadline; ++tries) {
      const Window window = TRY(scan_.reader.open_snapshot());
      const Result<bool> known = find_doubts(window);
      if (known.value_or(false) && doubts_.empty()) return window.high;
      if (known && tries < tries_for_a_quiet_window) continue;
      if (!scan_.needs_position) {
        doubts_.clear();
        return std::nullopt;
      }
      if (TRY(known)) return window.high;
    }
    return never_quiet();
  }

  Result<void> pass_on_certain(const Batch& rows) {
    if (doubts_.empty()) return sink_(rows);
    Batch certain(rows.table());
    for (const Row row : rows)
      if (!doubts_.contains(row.cells())) certain.add_row(Op::insert, row.cells());
    return sink_(certain);
  }

  // Settles the doubts that a new snapshot is sure about. False if there are none.
  Result<bool> count_again() {
    for (auto& [cells, doubt] : doubts_) doubt = {.drift = doubt.drift};
    TRY(read_log(TRY(scan_.reader.open_snapshot()), [&](Row row, bool in_window) {
      const auto found = doubts_.find(row.cells());
      if (found == doubts_.end()) return;
      found->second.drift += takes_away(row.op()) ? -1 : 1;
      found->second.in_window |= in_window;
    }));
    if (is_obscure_) return never_quiet();
    const auto is_sure = [](const auto& entry) { return !entry.second.in_window; };
    if (std::ranges::none_of(doubts_, is_sure)) return false;
    TRY(scan_.reader.scan(scan_.table, {}, [&](const Batch& rows) {
      for (const Row row : rows)
        if (const auto found = doubts_.find(row.cells()); found != doubts_.end())
          ++found->second.counted;
      return Result<void>();
    }));
    for (const auto& entry : doubts_)
      if (is_sure(entry))
        TRY(pass_on_copies(entry.first, entry.second.counted - entry.second.drift));
    std::erase_if(doubts_, is_sure);
    return true;
  }

  Result<void> pass_on_copies(std::string_view cells, std::int64_t count) {
    if (count < 0)
      return fail(Fault::unsafe, "{} changes without its log showing it", scan_.table.name.text());
    while (count > 0) {
      Batch copies(scan_.table.id);
      for (; count > 0 && !copies.is_full(); --count) copies.add_row(Op::insert, cells);
      TRY(sink_(copies));
    }
    return {};
  }

  // Without snapshots, the window is the whole scan.
  Result<std::optional<Position>> scan_unprotected() {
    const Position low = TRY(scan_.log.mark());
    TRY(scan_.reader.scan(scan_.table, {}, sink_));
    const Window window{low, TRY(scan_.log.head())};
    bool written = false;
    const Result<void> read =
        read_log(window, [&](Row /*row*/, bool /*in_window*/) { written = true; });
    if (read && !written && !is_obscure_) return window.high;
    if (!scan_.needs_position) return std::nullopt;
    TRY(read);
    return fail(Fault::unsafe,
                "{} has neither a key nor transactions, and was written while it was copied",
                scan_.table.name.text())
        .hint("run again while nothing writes to it, or give it a primary key");
  }

  const KeylessScan& scan_;
  const BatchSink& sink_;
  std::unique_ptr<EventStream> stream_;
  Position read_to_;
  bool is_obscure_ = false;  // Rows may have changed that the log does not show.
  std::map<std::string, Doubt, std::less<>> doubts_;
};

}  // namespace

Result<std::optional<Position>> scan_at_one_position(const KeylessScan& scan,
                                                     const BatchSink& sink) {
  return Scanner(scan, sink).run();
}

}  // namespace rowferry
