#include "engine/follow/cascader.h"

#include "engine/follow/key_matcher.h"
#include "engine/netting.h"

namespace rowferry {
namespace {

using Action = Reference::Action;

constexpr std::size_t memory_per_level = std::size_t{1} << 20;

// Their positions in the target's table. None unless it has their very values.
std::optional<std::vector<std::size_t>> target_columns(const TablePlan& plan,
                                                       const std::vector<std::string>& names) {
  std::vector<std::size_t> columns;
  for (const std::string& name : names) {
    const std::optional<std::size_t> at = plan.shaped.find_column(name);
    if (!at || plan.shaped.columns[*at].id == 0 || !plan.shaped.columns[*at].type.labels.empty() ||
        plan.rule_of(*at).on_bad_value.value_or(BadValueRule()).mends())
      return std::nullopt;
    columns.push_back(*at);
  }
  return columns;
}

std::vector<Column> pick(const Table& table, const std::vector<std::size_t>& positions) {
  std::vector<Column> columns;
  columns.reserve(positions.size());
  for (const std::size_t position : positions) columns.push_back(table.columns[position]);
  return columns;
}

// None if one does not fit.
std::optional<Batch> converted(const Batch& keys, const std::vector<Column>& from,
                               const std::vector<Column>& to, const Dialect& dialect) {
  std::vector<ColumnFit> fits;
  for (std::size_t i = 0; i < to.size(); ++i) {
    Column lenient = to[i];
    lenient.nullable = true;
    const std::optional<ColumnFit> fit = ColumnFit::between(from[i], lenient, dialect);
    if (!fit) return std::nullopt;
    fits.push_back(*fit);
  }
  Batch out;
  for (const Row row : keys) {
    out.begin_row(row.op());
    for (auto fit = fits.begin(); const Cell cell : row)
      if (!(fit++)->convert(cell, out).empty()) return std::nullopt;
    out.end_row();
  }
  return out;
}

void add_cells(Op op, const std::vector<Cell>& cells, Batch& out) {
  out.begin_row(op);
  for (const Cell cell : cells) out.add_cell(cell);
  out.end_row();
}

// What becomes of the rows: they go, or get the new key, or NULL.
Batch changes_to(const Batch& rows, bool removes, const std::vector<std::size_t>& columns,
                 std::optional<Row> key) {
  Batch changes(rows.table());
  std::vector<Cell> cells;
  std::vector<Cell> values(columns.size(), Cell::of_null());
  if (key) key->split(values);
  for (const Row row : rows) {
    changes.add_row(removes ? Op::remove : Op::update_before, row.cells());
    if (removes) continue;
    row.split(cells);
    for (std::size_t i = 0; i < columns.size(); ++i) cells[columns[i]] = values[i];
    add_cells(Op::update_after, cells, changes);
  }
  return changes;
}

// The referenced keys that these changes take away or replace.
Batch keys_of(const Batch& changes, const std::vector<std::size_t>& columns) {
  Batch keys;
  std::vector<Cell> cells;
  std::vector<Cell> key;
  for (const Row row : changes) {
    row.split(cells);
    key.clear();
    for (const std::size_t column : columns) key.push_back(cells[column]);
    add_cells(row.op(), key, keys);
  }
  return keys;
}

}  // namespace

struct Cascader::Step {
  Roster::Child child;
  const TablePlan& plan;
  std::vector<std::size_t> columns;
  std::vector<const Column*> texts;  // See KeyMatcher.
};

Result<std::uint64_t> Cascader::carry_out(const Batch& keys, const Position& end) {
  end_ = end;
  changed_ = 0;
  given_up_.clear();
  const Roster::Child child{keys.table(), &roster_.reference(keys.label())};
  // A foreign key's columns are of its parent's types.
  std::vector<Column> given;
  if (const ActiveTable* const table = roster_.find(child.table)) {
    const TablePlan& plan = table->state.plan;
    given =
        pick(plan.shaped,
             target_columns(plan, child.reference->columns).value_or(std::vector<std::size_t>()));
  }
  for (Column& column : given) {
    if (column.type.kind == Kind::text || column.type.kind == Kind::bytes)
      column.type = {column.type.kind};
  }
  TRY(descend(child, given, keys));
  return changed_;
}

Result<void> Cascader::give_up(const Roster::Child& child, bool is_removal, bool on_it_too) {
  const Reference& reference = *child.reference;
  const ActiveTable* const table = roster_.find(child.table);
  if (on_it_too && table != nullptr && roster_.needs(*table, end_)) {
    TRY(roster_.outdate(
        child.table,
        fmt::format("a change to {} may have cascaded into it, in a way that cannot be followed",
                    reference.parent.text())));
  }
  if (!given_up_.emplace(&reference, is_removal).second) return {};
  const bool removes = is_removal && reference.on_delete == Action::cascade;
  for (const Roster::Child& next : roster_.children_of(child.table))
    if (next.reference->is_set_off(removes, reference.columns)) TRY(give_up(next, removes, true));
  return {};
}

// The keys are all removed, or all updated.
Result<void> Cascader::descend(const Roster::Child& child, const std::vector<Column>& given,
                               const Batch& keys) {
  const ActiveTable* const table = roster_.find(child.table);
  const bool is_removal = (*keys.begin()).op() == Op::remove;
  if (table == nullptr || !roster_.needs(*table, end_)) return give_up(child, is_removal, false);
  const TablePlan& plan = table->state.plan;
  const bool is_mixed = roster_.is_of_mixed_age(*table, end_);
  const bool removes = is_removal && child.reference->on_delete == Action::cascade;
  const std::optional<std::vector<std::size_t>> columns =
      target_columns(plan, child.reference->columns);
  const std::optional<Batch> fitted =
      columns && !given.empty()
          ? converted(keys, given, pick(plan.target, *columns), job_.target.dialect())
          : std::nullopt;
  if (!columns || !fitted || !job_.target.capabilities().looks_up_rows ||
      (is_mixed && !is_removal) || (plan.rules.table.where && !removes) ||
      !TRY(roster_.other_jobs(false))->sharing(plan).empty())
    return give_up(child, is_removal, true);
  Step step{child, plan, *columns};
  for (const std::size_t column : *columns)
    step.texts.push_back(plan.shaped.columns[column].type.kind == Kind::text
                             ? &plan.shaped.columns[column]
                             : nullptr);
  // Rows that the target lacks may have had children.
  if (is_mixed || plan.rules.table.where || table->state.rejected() > 0)
    TRY(give_up(child, is_removal, false));

  std::vector<Row> rows;
  for (const Row row : *fitted) rows.push_back(row);
  if (is_removal) return act(step, rows, std::nullopt);
  // One at a time, as a key may move to where another has just been.
  for (std::size_t i = 0; i + 1 < rows.size(); i += 2)
    if (rows[i].cells() != rows[i + 1].cells()) TRY(act(step, {rows[i]}, rows[i + 1]));
  return {};
}

Result<void> Cascader::act(const Step& step, const std::vector<Row>& keys,
                           std::optional<Row> new_key) {
  const Table& table = step.plan.target;
  KeyMatcher matcher(*job_.log, step.texts, step.columns);
  for (const Row key : keys) matcher.add(key);
  const auto [columns, values] = matcher.probe(TRY(regular_column(step)));
  Spool found(space_, memory_per_level);
  std::vector<Cell> cells;
  TRY(writer_.look_up(table, columns, values, [&](const Batch& rows) -> Result<void> {
    Batch matching(table.id);
    for (const Row row : rows) {
      row.split(cells);
      if (TRY(matcher.matches(cells))) matching.add_row(Op::insert, row.cells());
    }
    return matching.empty() ? Result<void>() : found.append(std::move(matching));
  }));
  const bool cascades = step.child.reference->action(!new_key) == Action::cascade;
  const bool removes = cascades && !new_key;
  while (const std::optional<Batch> rows = TRY(found.take())) {
    const Batch changes =
        changes_to(*rows, removes, step.columns, cascades ? new_key : std::nullopt);
    TRY(writer_.apply(table, net(table, {&changes})));
    note(changes);
    changed_ += rows->rows();
    TRY(pass_down(step, changes, removes));
  }
  return {};
}

Result<void> Cascader::pass_down(const Step& step, const Batch& changes, bool removes) {
  for (const Roster::Child& next : roster_.children_of(step.child.table)) {
    if (!next.reference->is_set_off(removes, step.child.reference->columns)) continue;
    const std::vector<std::size_t> columns =
        target_columns(step.plan, next.reference->parent_columns)
            .value_or(std::vector<std::size_t>());
    TRY(descend(next, pick(step.plan.target, columns), keys_of(changes, columns)));
  }
  return {};
}

// The table is read once, to find out.
Result<std::optional<std::size_t>> Cascader::regular_column(const Step& step) {
  const auto text =
      std::ranges::find_if(step.texts, [](const Column* each) { return each != nullptr; });
  if (text == step.texts.end()) return std::nullopt;
  const std::size_t column = step.columns[text - step.texts.begin()];
  const Table& table = step.plan.target;
  if (table.columns[column].type.kind != Kind::text) return std::nullopt;
  const auto [known, is_new] = is_regular_[table.id].try_emplace(column, true);
  if (is_new) {
    TRY(writer_.look_up(table, {}, Batch(), [&](const Batch& rows) {
      note(rows);
      return Result<void>();
    }));
  }
  return known->second ? std::optional(column) : std::nullopt;
}

void Cascader::note(const Batch& fitted) {
  const auto watched = is_regular_.find(fitted.table());
  if (watched == is_regular_.end()) return;
  std::vector<Cell> cells;
  for (const Row row : fitted) {
    row.split(cells);
    for (auto& [column, all_are] : watched->second)
      all_are = all_are && is_regular(cells[column].bytes());
  }
}

}  // namespace rowferry
