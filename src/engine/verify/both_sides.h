#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "engine/pace.h"
#include "engine/verify/logged_rows.h"
#include "engine/verify/standing.h"

namespace rowferry {

enum class Side : std::uint8_t { source, target };

struct Reading {
  const TablePlan& plan;
  const TableFit& fit;
  std::uint64_t chunk_rows;
  BadValueHandler on_bad;
  // Called from several threads at once. A row that takes away counts for the other side.
  std::function<Result<void>(Side, const Batch&)> visit;
};

// What the log says of the time in which a table was read.
struct Meanwhile {
  Window window;
  Clarity clarity = Clarity::clear;
};

// Reads a table from the source and the target at once, into rows of the target's types. After a
// failure its connections are spent.
class BothSides {
 public:
  static Result<std::unique_ptr<BothSides>> open(Source& source, Target& target,
                                                 const Settings& settings, Progress& progress,
                                                 const std::stop_token& stop);
  // The same, but each scan sees both sides as they are now. The source must be quiet, as each of
  // its connections has a snapshot of its own. Fails if the target has no snapshots.
  static Result<std::unique_ptr<BothSides>> open_snapshots(Source& source, Target& target,
                                                           const Settings& settings,
                                                           Progress& progress,
                                                           const std::stop_token& stop);

  void attach_stamps(bool wanted);

  Result<void> scan(const Reading& reading);
  Result<void> scan_only(const Reading& reading, const std::vector<Range>& of_source,
                         const std::vector<Range>& of_target);

  // Then hands over the changes that either side may or may not have had when it was read.
  Result<Meanwhile> scan_and_recall(const Reading& reading, const Standing& standing,
                                    const BatchSink& recall);

  // For a table without a key. Each side is read at one position, and the changes between the two
  // are visited as the target's.
  Result<Meanwhile> scan_level(const Reading& reading, const Standing& standing);

 private:
  using Scan = std::function<Result<void>(const std::stop_token&)>;
  // Gives each of a table's ranges to one of the threads that ask, and then none.
  using NextRange = std::function<Result<std::optional<Range>>(Reader&, const std::stop_token&)>;

  BothSides(Source& source, Target& target, const Settings& settings, Progress& progress,
            const std::stop_token& stop)
      : target_(target),
        settings_(settings),
        pace_(settings, source, progress, Pace::Sink::local),
        pass_on_(stop, Stopper{&stop_}) {}

  Result<void> run_together(const std::vector<Scan>& scans);
  Result<void> open_targets(std::size_t count);
  Result<void> scan_target(const Reading& reading, const std::stop_token& stop);
  Result<void> scan_source_ranges(const Reading& reading, SourceReader& reader,
                                  const NextRange& next, const std::stop_token& stop);
  static Result<void> scan_target_ranges(const Reading& reading, Reader& reader,
                                         const NextRange& next, const std::stop_token& stop);
  static Result<void> visit_source(const Reading& reading, const Batch& rows, Batch& spare);

  struct Stopper {
    std::stop_source* source;
    void operator()() const { source->request_stop(); }
  };

  Target& target_;
  const Settings& settings_;
  Pace pace_;
  std::stop_source stop_;
  std::stop_callback<Stopper> pass_on_;
  bool wants_stamps_ = false;
  bool reads_snapshots_ = false;  // So it opens no further reader, which would see later writes.
  std::vector<std::unique_ptr<Reader>> targets_;  // One, until a table can be split.
  std::vector<std::unique_ptr<SourceReader>> sources_;
};

}  // namespace rowferry
