#include "connectors/mysql/log/cascades.h"

#include <set>

namespace rowferry::mysql {
namespace {

using Child = FollowedTable::Child;

// Follows a cascade down. The job carries it on by itself for as long as it has each table on the
// way.
class Descent {
 public:
  Descent(const Place& place, LostTables& lost) : place_(place), lost_(lost) {}

  void through(const Child& child, bool is_removal, bool is_known) {
    const Reference& reference = child.reference();
    if (!seen_.emplace(&reference, is_removal, is_known).second) return;
    if (!is_known && child.table->from()) {
      lost_.try_emplace(
          child.table->table().id,
          fmt::format("a change to {} may have cascaded into it, in a way that cannot be followed",
                      reference.parent.text()));
    }
    const bool removes = is_removal && reference.on_delete == Reference::Action::cascade;
    for (const Child& next : child.table->children) {
      if (next.reference().is_set_off(removes, reference.columns))
        through(next, removes, is_known && child.table->is_active(place_));
    }
  }

 private:
  const Place& place_;
  LostTables& lost_;
  std::set<std::tuple<const Reference*, bool, bool>> seen_;
};

void add_key(Op op, const std::vector<std::size_t>& columns, const std::vector<Cell>& cells,
             Batch& keys) {
  keys.begin_row(op);
  for (const std::size_t column : columns) keys.add_cell(cells[column]);
  keys.end_row();
}

// None if the rows do not show them.
std::optional<Batch> keys_that_leave(const Table& parent, const Batch& rows, const Child& child) {
  const Reference& reference = child.reference();
  std::vector<std::size_t> columns;
  for (const std::string& name : reference.parent_columns)
    if (const std::optional<std::size_t> found = parent.find_column(name))
      columns.push_back(*found);
  if (columns.size() != reference.columns.size()) return std::nullopt;
  Batch keys(Label{child.table->table().id, std::uint16_t(child.index + 1)});
  std::vector<Cell> before;
  std::vector<Cell> after;
  for (Packed<Row> next = rows.begin(); next != rows.end();) {
    const Row row = next.next();
    if (!takes_away(row.op())) continue;
    row.split(before);
    const bool is_update = next != rows.end() && !takes_away((*next).op());
    if (is_update) next.next().split(after);
    const auto is_same = [&](std::size_t i) { return before[i].encoded() == after[i].encoded(); };
    if (reference.action(!is_update) == Reference::Action::none ||
        (is_update && std::ranges::all_of(columns, is_same)) ||
        std::ranges::any_of(columns, [&](std::size_t i) { return before[i].is_null(); }))
      continue;
    if (std::ranges::any_of(columns, [&](std::size_t i) { return !before[i].has_value(); }))
      return std::nullopt;
    add_key(is_update ? Op::update_before : Op::remove, columns, before, keys);
    if (is_update) add_key(Op::update_after, columns, after, keys);
  }
  return keys;
}

}  // namespace

// In a system-versioned table a delete is logged as an update.
bool may_cascade(const FollowedTable& parent, const binlog::RowsEvent& event) {
  const bool is_removal = event.change == binlog::RowChange::remove;
  return event.checks_foreign_keys && event.change != binlog::RowChange::write &&
         std::ranges::any_of(parent.children, [&](const Child& child) {
           return parent.is_versioned() ||
                  child.reference().action(is_removal) != Reference::Action::none;
         });
}

std::vector<Batch> cascades_from(const FollowedTable& parent, const Batch* rows, const Place& place,
                                 LostTables& lost) {
  std::vector<Batch> all;
  Descent descent(place, lost);
  for (const Child& child : parent.children) {
    std::optional<Batch> keys =
        rows == nullptr ? std::nullopt : keys_that_leave(parent.table(), *rows, child);
    for (const bool is_removal : {true, false}) {
      bool happens = !keys && child.reference().action(is_removal) != Reference::Action::none;
      if (keys)
        for (const Row row : *keys) happens |= (row.op() == Op::remove) == is_removal;
      if (happens) descent.through(child, is_removal, keys.has_value());
    }
    if (keys && !keys->empty() && child.table->from()) all.push_back(*std::move(keys));
  }
  return all;
}

}  // namespace rowferry::mysql
