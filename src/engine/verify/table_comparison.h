#pragma once

#include "engine/progress.h"
#include "engine/settings.h"
#include "engine/verify/both_sides.h"
#include "engine/verify/difference.h"
#include "state/spool.h"

namespace rowferry {

struct TableToCompare {
  TablePlan plan;
  std::uint64_t estimated_rows = 0;
  std::uint64_t estimated_bytes = 0;
  bool rejects_bad_values = false;
  std::string obstacle;               // Why the tables cannot be compared, if they cannot.
  std::filesystem::path expiry_file;  // The job's. It need not exist.
};

struct Verification {
  const Settings& settings;
  Progress& progress;
  SpoolSpace& spool;
  const DifferenceSink& sink;
};

// Reads both sides once if they are equal. If not, reads them again for the rows of the buckets
// that differ, and matches those up a part at a time, so that memory is bounded however many
// differ.
Result<TableVerdict> compare_table(const TableToCompare& table, const Dialect& dialect,
                                   BothSides& sides, const Verification& verification);

}  // namespace rowferry
