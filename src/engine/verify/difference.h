#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/batch.h"
#include "state/job_state.h"

namespace rowferry {

// Valid only during the call that reports it. Its rows have the target's types.
struct Difference {
  enum class Sort : std::uint8_t {
    missing,    // The target lacks the row.
    extra,      // The source lacks it.
    different,  // Both have its key.
    unfit,      // The target cannot hold it, and the job has not rejected it.
    table,      // The tables cannot be compared.
  };

  Sort sort;
  const TablePlan& plan;
  std::optional<Row> row;  // The source's, if it has one. An unfit row has the source's types.
  std::optional<Row> target_row;  // Where they are different.
  std::vector<std::size_t> columns;
  std::uint64_t copies = 1;  // More only without a key.
  std::string detail;        // For `unfit` and `table`.
};

// Called by one thread at a time.
using DifferenceSink = std::function<void(const Difference&)>;

struct TableVerdict {
  std::string name;
  std::uint64_t source_rows = 0;
  std::uint64_t target_rows = 0;
  std::uint64_t differences = 0;
  std::uint64_t rejected = 0;          // Rows that do not fit, which the user chose to leave out.
  std::uint64_t expired = 0;           // Rows that differ only in cells that have expired.
  std::uint64_t mended = 0;            // Values that were compared as a rule changes them.
  std::vector<std::string> unchecked;  // The target's columns that have an expression.
};

}  // namespace rowferry
