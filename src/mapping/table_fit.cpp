#include "mapping/table_fit.h"

#include "model/value_text.h"

namespace rowferry {

namespace {

std::size_t largest_cell(Row row, std::size_t columns) {
  std::vector<Cell> cells;
  row.split(cells);
  cells.erase(cells.begin() + std::ptrdiff_t(columns), cells.end());
  const auto size = [](Cell cell) { return cell.bytes().size(); };
  return std::size_t(std::ranges::max_element(cells, {}, size) - cells.begin());
}

}  // namespace

std::string BadValue::describe() const {
  std::vector<Cell> cells;
  row.split(cells);
  const Column& source = plan.source.columns[column];
  return fmt::format("{}.{}, in the row {}: {} {} (the target's type is {})",
                     plan.source.name.text(), source.name, show_key(plan.source, row),
                     show_value(source.type, cells[column]), misfit,
                     plan.target.columns[column].native_type);
}

Result<TableFit> TableFit::of(const TablePlan& plan, const Dialect& dialect) {
  TableFit table(plan);
  // A family's rows may have been written a cell at a time, and can be again.
  if (!plan.stays_in_family()) table.max_row_bytes_ = dialect.max_row_bytes;
  for (std::size_t i = 0; i < plan.source.columns.size(); ++i) {
    const Column& source = plan.source.columns[i];
    std::optional<ColumnFit> column =
        ColumnFit::between(source, plan.target.columns[i], dialect,
                           ColumnRole::of(plan.target, i, plan.stays_in_family()));
    if (!column) {
      return fail(Fault::unsafe, "{}.{}: the target's {} cannot hold a {}", plan.source.name.text(),
                  source.name, plan.target.columns[i].native_type, source.native_type);
    }
    table.keeps_bytes_ &= column->keeps_bytes();
    table.columns_.push_back(*std::move(column));
  }
  return table;
}

Result<const Batch*> TableFit::apply(const Batch& rows, Batch& spare,
                                     const BadValueHandler& on_bad) const {
  if (keeps_bytes_ && fits_as_it_is(rows)) return &rows;
  spare.clear();
  for (const Row row : rows) TRY(convert(row, spare, on_bad));
  return &spare;
}

bool TableFit::fits_as_it_is(const Batch& rows) const {
  for (const Row row : rows) {
    if (row.cells().size() > max_row_bytes_) return false;
    Packed<Cell> cells = row.begin();
    for (const ColumnFit& column : columns_)
      if (!column.check(cells.next()).empty()) return false;
  }
  return true;
}

void TableFit::remove_by_key(Row row, Batch& out) const {
  out.begin_row(Op::remove);
  Packed<Cell> cells = row.begin();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Cell cell = cells.next();
    if (!plan_->target.is_in_key(i)) {
      out.add_absent();
    } else if (!columns_[i].convert(cell, out).empty()) {
      return out.abandon_row();
    }
  }
  out.end_row();
}

Result<void> TableFit::convert(Row row, Batch& out, const BadValueHandler& on_bad) const {
  const auto leave_out = [&](std::size_t column, Misfit misfit) {
    if (plan_->origin == Origin::merged) remove_by_key(row, out);
    return takes_away(row.op()) ? Result<void>() : on_bad({*plan_, row, column, misfit});
  };
  if (row.cells().size() > max_row_bytes_)
    return leave_out(largest_cell(row, columns_.size()),
                     "makes the row larger than the target takes at once");
  out.begin_row(row.op());
  Packed<Cell> cells = row.begin();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Misfit misfit = columns_[i].convert(cells.next(), out);
    if (misfit.empty()) continue;
    out.abandon_row();
    return leave_out(i, misfit);
  }
  if (cells != row.end()) out.add_cell(*cells);  // Its stamps.
  out.end_row();
  return {};
}

}  // namespace rowferry
