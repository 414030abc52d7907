#include "mapping/comparable.h"

#include "formats/json_text.h"
#include "model/value_text.h"

namespace rowferry {

ComparableRows::ComparableRows(const TablePlan& plan) {
  for (std::size_t i = 0; i < plan.target.columns.size(); ++i) {
    const Type& source = plan.source.columns[i].type;
    const Type& target = plan.target.columns[i].type;
    Rewrite rewrite = Rewrite::none;
    if (target.kind == Kind::decimal && (target.size == 0 || source.scale != target.scale))
      rewrite = Rewrite::decimal;
    if (source.kind == Kind::json || target.kind == Kind::json) rewrite = Rewrite::json;
    rewrites_ |= rewrite != Rewrite::none;
    columns_.push_back(rewrite);
  }
}

Row ComparableRows::of(Row row) {
  if (!rewrites_) return row;
  scratch_.clear();
  scratch_.begin_row(row.op());
  Packed<Cell> cells = row.begin();
  for (const Rewrite rewrite : columns_) {
    const Cell cell = cells.next();
    const auto write = [&](Buffer& out) {
      if (rewrite == Rewrite::json) return write_comparable_json(cell.bytes(), out);
      DecimalDigits::of(cell.bytes()).write(0, out);
      return true;
    };
    if (rewrite == Rewrite::none || !cell.has_value()) {
      scratch_.add_cell(cell);
    } else if (!scratch_.add_written(write)) {
      scratch_.add_garbled(cell.bytes());
    }
  }
  return scratch_.end_row();
}

}  // namespace rowferry
