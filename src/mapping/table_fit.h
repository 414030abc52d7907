#pragma once

#include <functional>
#include <vector>

#include "mapping/column_fit.h"
#include "state/job_state.h"

namespace rowferry {

// A source row that the target cannot hold.
struct BadValue {
  const TablePlan& plan;
  Row row;
  std::size_t column;
  Misfit misfit;

  // Names the column, the row and the value.
  std::string describe() const;
};

// Decides what becomes of a bad row: it is left out if this succeeds.
using BadValueHandler = std::function<Result<void>(const BadValue&)>;

// Turns a source table's rows into the target's, for the copy, the log and verify alike. Safe to
// use from several threads.
class TableFit {
 public:
  // `plan` must outlive it.
  static Result<TableFit> of(const TablePlan& plan, const Dialect& dialect);

  // Returns `rows` itself if nothing in it needs to change, and else `spare`, refilled. A row that
  // takes a bad row away is dropped unasked, as the target never had it. A merged table may have an
  // older row with its key, which is removed.
  Result<const Batch*> apply(const Batch& rows, Batch& spare, const BadValueHandler& on_bad) const;

 private:
  explicit TableFit(const TablePlan& plan) : plan_(&plan) {}

  bool fits_as_it_is(const Batch& rows) const;
  void remove_by_key(Row row, Batch& out) const;
  Result<void> convert(Row row, Batch& out, const BadValueHandler& on_bad) const;

  const TablePlan* plan_;
  std::vector<ColumnFit> columns_;
  bool keeps_bytes_ = true;
  std::size_t max_row_bytes_ = unlimited;
};

}  // namespace rowferry
