#pragma once

#include <string>
#include <vector>

#include "state/job_state.h"

namespace rowferry {

enum class Fidelity : std::uint8_t {
  exact,    // Every value fits.
  checked,  // Some may not. Each is checked, and one that does not fit is a bad value.
  lossy,    // Ordinary values do not fit without rounding, or a rule changes or drops them.
};

struct ColumnReport {
  std::string name;
  std::string source_type;  // Empty for a column that a rule adds.
  std::string target_name;  // Empty for one that a rule leaves out.
  std::string target_type;
  bool nullable = true;
  Fidelity fidelity = Fidelity::exact;
  std::string why;
};

// What becomes of each of the source's columns, by their types alone. Added ones come last.
std::vector<ColumnReport> report_columns(const TablePlan& plan, const Dialect& dialect);

}  // namespace rowferry
