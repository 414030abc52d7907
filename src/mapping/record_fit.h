#pragma once

#include <memory>
#include <vector>

#include "formats/records/parser.h"
#include "mapping/column_fit.h"

namespace rowferry {

// Turns JSON objects into rows of a target's table, exactly or not at all.
class RecordFit {
 public:
  // `dialect` must outlive it.
  static Result<RecordFit> of(Table table, const Dialect& dialect, bool is_changelog);

  // Adds an insert, or a remove that has only its key. False, adding nothing, for a checkpoint.
  Result<bool> add(std::string_view json, Batch& out);

 private:
  Result<void> add_cells(const records::Record& record, Batch& out) const;

  Table table_;
  std::size_t max_row_bytes_ = unlimited;
  std::vector<Type> read_as_;
  std::vector<ColumnFit> columns_;
  std::unique_ptr<records::Parser> parser_;
};

}  // namespace rowferry
