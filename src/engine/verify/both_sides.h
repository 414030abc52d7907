#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <vector>

#include "engine/pace.h"
#include "engine/settings.h"
#include "mapping/table_fit.h"
#include "model/source.h"
#include "model/target.h"

namespace rowferry {

enum class Side : std::uint8_t { source, target };

// Reads a table from the source and the target at once, into rows of the target's types.
class BothSides {
 public:
  // Called from several threads at once.
  using Visitor = std::function<Result<void>(Side, const Batch&)>;

  static Result<std::unique_ptr<BothSides>> open(Source& source, Target& target,
                                                 const Settings& settings,
                                                 const std::stop_token& stop);

  void attach_stamps(bool wanted);

  // After a failure the connections are spent.
  Result<void> scan(const TablePlan& plan, const TableFit& fit, std::uint64_t chunk_rows,
                    const BadValueHandler& on_bad, const Visitor& visit);

 private:
  BothSides(std::uint64_t rows_per_second, const std::stop_token& stop)
      : pace_(rows_per_second), pass_on_(stop, Stopper{&stop_}) {}

  struct Stopper {
    std::stop_source* source;
    void operator()() const { source->request_stop(); }
  };

  Pace pace_;
  std::stop_source stop_;
  std::stop_callback<Stopper> pass_on_;
  std::unique_ptr<Reader> target_;
  std::vector<std::unique_ptr<SourceReader>> sources_;
};

}  // namespace rowferry
