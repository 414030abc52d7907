#include "mapping/row_shape.h"

#include "mapping/literal.h"
#include "model/stamps.h"

namespace rowferry {

Result<std::optional<RowShape>> RowShape::of(const TablePlan& plan) {
  const std::optional<std::string>& where = plan.rules.table.where;
  if (!where && plan.shaped.columns == plan.source.columns) return std::nullopt;
  RowShape shape(plan);
  if (where) {
    Result<Predicate> filter = Predicate::of(*where, plan.source);
    if (!filter) return within("where", filter.error());
    shape.filter_ = *std::move(filter);
  }
  const std::vector<Column>& given = plan.source.columns;
  for (const Column& column : plan.shaped.columns) {
    Origin& origin = shape.origins_.emplace_back();
    if (const std::optional<std::string>& constant = plan.rules.of(column.name).constant) {
      Result<std::string> value = parse_literal(column.type, *constant);
      if (!value) return within(column.name, value.error());
      origin.constant = *std::move(value);
    } else if (column.id != 0) {
      origin.column = std::size_t(std::ranges::find(given, column.id, &Column::id) - given.begin());
    }
  }
  return shape;
}

// A constant lives as long as its row.
void RowShape::add_stamps(Row row, Batch& out) const {
  const StampedRow stamped(row, plan_->source.columns.size());
  std::optional<Stamp> lifetime;
  for (std::size_t i = 0; i < stamped.count(); ++i) {
    const Stamp stamp = stamped[i];
    if (!plan_->source.columns[stamp.column].is_static &&
        (!lifetime || stamp.expires > lifetime->expires))
      lifetime = stamp;
  }
  const Stamp whole = lifetime.value_or(Stamp{.written = Stamp::long_ago});
  Buffer stamps;
  for (std::uint32_t column = 0; column < origins_.size(); ++column) {
    if (!origins_[column].column)
      stamps.put(Stamp{column, Stamp::whole_value, whole.written, whole.expires});
    for (std::size_t i = 0; i < stamped.count(); ++i) {
      Stamp stamp = stamped[i];
      if (std::exchange(stamp.column, column) == origins_[column].column) stamps.put(stamp);
    }
  }
  out.add_bytes(stamps.view());
}

void RowShape::add(Op op, Row row, const std::vector<Cell>& cells, Batch& out) const {
  out.begin_row(op);
  for (const auto& [column, constant] : origins_) {
    if (column) {
      out.add_cell(cells[*column]);
    } else {
      constant ? out.add_bytes(*constant) : out.add_null();
    }
  }
  if (cells.size() > plan_->source.columns.size()) add_stamps(row, out);
  out.end_row();
}

Batch RowShape::apply(const Batch& rows) const {
  Batch out(rows.table());
  std::vector<Cell> cells;
  std::vector<Cell> later_cells;
  const auto takes = [&](Row row, std::vector<Cell>& into) {
    row.split(into);
    return !filter_ || filter_->takes(into);
  };
  for (Packed<Row> next = rows.begin(); next != rows.end();) {
    const Row row = next.next();
    const bool is_taken = takes(row, cells);
    if (row.op() != Op::update_before) {
      if (is_taken) add(row.op(), row, cells, out);
      continue;
    }
    const Row later = next.next();
    const bool stays = takes(later, later_cells);
    if (is_taken) add(stays ? Op::update_before : Op::remove, row, cells, out);
    if (stays) add(is_taken ? Op::update_after : Op::insert, later, later_cells, out);
  }
  return out;
}

}  // namespace rowferry
