#include "bigtable/compatible/writing.h"

#include "bigtable/compatible/encoding.h"

namespace rowferry::bigtable::compatible {
namespace {

using Action = Mutation::Action;

Result<std::int64_t> timestamp_of(const Lifetime& time) {
  if (time.expires != Stamp::never) return unfit("a TTL");
  if (time.written < 0 || time.written > std::numeric_limits<std::int64_t>::max() - 2 * tick)
    return fail(Fault::bad_value, "the compatible layout cannot hold the write time {}",
                time.written);
  return time.written / tick * tick;
}

// Bigtable applies a row's mutations in order. As in Cassandra, a deletion wins over a write of the
// same time, and clearing a collection does not.
class RowPlanner {
 public:
  RowPlanner(const TableSchema& table, const StoredRow& stored, std::int64_t millis)
      : table_(table), stored_(stored), millis_(millis) {}

  Result<void> add(const Change& change) {
    std::optional<Lifetime> marker = change.marker;
    for (const Edit& edit : change.edits) {
      TRY(edit.action == Edit::Action::clear ? clear(edit, change) : add_edit(edit));
      if (edit.value && !marker) marker = edit.time;
    }
    if (marker)
      writes_.push_back({Action::set, table_.entry.family, "", TRY(timestamp_of(*marker))});
    if (change.removed && !change.has_chosen_times) removals_.push_back({Action::clear_row});
    if (change.removed && change.has_chosen_times)
      remove_older("", TRY(timestamp_of({*change.removed})), removals_);
    return {};
  }

  Planned finish() {
    Planned planned{{stored_.key, std::move(clearings_)}, std::move(places_)};
    for (std::vector<Mutation>* const part : {&writes_, &removals_})
      std::ranges::move(*part, std::back_inserter(planned.change.mutations));
    return planned;
  }

 private:
  // Of one family, or with none of all.
  void remove_older(const std::string& family, std::int64_t last,
                    std::vector<Mutation>& out) const {
    for (const StoredCell& cell : stored_.cells)
      if (cell.timestamp <= last && (family.empty() || cell.family == family))
        out.push_back({Action::clear_column, cell.family, cell.qualifier, last + tick});
  }

  Result<void> clear(const Edit& edit, const Change& change) {
    const std::string& family = table_.qualifiers[edit.column];
    cleared_.push_back(edit.column);
    if (!change.has_chosen_times) {
      clearings_.push_back({Action::clear_family, family});
    } else if (edit.time.written >= 0) {
      // An overwrite is a microsecond later than its clearing.
      remove_older(family, TRY(timestamp_of({edit.time.written + 1})), clearings_);
    }
    return {};
  }

  Result<void> put(const std::string& family, std::string qualifier, const Type* type,
                   cql::ValueView value, const Lifetime& time) {
    if (value) {
      Mutation write{Action::set, family, std::move(qualifier), TRY(timestamp_of(time)),
                     type == nullptr ? "" : TRY(to_cell(*type, *value))};
      const auto [earlier, is_first] =
          cells_.try_emplace({family, write.qualifier, time.written}, writes_.size());
      if (is_first) {
        writes_.push_back(std::move(write));
      } else if (std::string& kept = writes_[earlier->second].value; write.value > kept) {
        kept = std::move(write.value);
      }
    } else {
      removals_.push_back({Action::clear_column, family, std::move(qualifier),
                           TRY(timestamp_of({time.written})) + tick});
    }
    return {};
  }

  Result<void> grow(const Edit& edit) {
    const Type& type = table_.type(edit.column);
    const std::string& family = table_.qualifiers[edit.column];
    const std::int64_t at = millis_ + growths_[{edit.column, edit.action}]++;
    const std::int64_t place =
        edit.action == Edit::Action::append ? at : 2 * list_origin_millis - at;
    const std::vector<cql::ValueView> parts = cql::known_parts(type, edit.value);
    for (std::size_t i = 0; i < parts.size(); ++i)
      TRY(put(family, list_qualifier(place, i, parts.size()), type.elements.data(), parts[i],
              edit.time));
    if (!parts.empty() && !std::ranges::contains(cleared_, edit.column))
      places_.emplace_back(family, list_qualifier(place, 0, 1));
    return {};
  }

  Result<void> add_edit(const Edit& edit) {
    const Type& type = table_.type(edit.column);
    const std::string& name = table_.qualifiers[edit.column];
    if (type.variety == Variety::counter) {
      if (edit.action == Edit::Action::set) writes_.push_back({Action::clear_family, name});
      if (edit.value) writes_.push_back({Action::add, name, "", 0, *edit.value});
      return {};
    }
    if (edit.action == Edit::Action::set)
      return put(table_.entry.family, name, &type, edit.value, edit.time);
    if (edit.action == Edit::Action::append || edit.action == Edit::Action::prepend)
      return grow(edit);
    std::string qualifier = edit.key;
    if (edit.action == Edit::Action::put_at) {
      qualifier = cql::integer_value(list_origin_millis + cql::integer_of(edit.key.substr(4))) +
                  edit.key.substr(0, 4);
    }
    if (type.kind != Kind::list) qualifier = TRY(to_qualifier(type.elements[0], edit.key));
    return put(name, std::move(qualifier), type.kind == Kind::set ? nullptr : &type.elements.back(),
               edit.value, edit.time);
  }

  const TableSchema& table_;
  const StoredRow& stored_;
  const std::int64_t millis_;
  std::vector<Mutation> clearings_;
  std::vector<Mutation> writes_;
  // Places among those. Of two values with one write time, the greater counts.
  std::map<std::tuple<std::string, std::string, std::int64_t>, std::size_t> cells_;
  std::vector<Mutation> removals_;
  std::vector<std::size_t> cleared_;
  std::map<std::pair<std::size_t, Edit::Action>, std::int64_t> growths_;
  std::vector<std::pair<std::string, std::string>> places_;
};

}  // namespace

bool needs_stored_cells(const Change* change) {
  return change->has_chosen_times &&
         (change->removed ||
          std::ranges::contains(change->edits, Edit::Action::clear, &Edit::action));
}

Result<Planned> plan(const TableSchema& table, const StoredRow& stored,
                     const std::vector<const Change*>& changes, std::int64_t millis) {
  RowPlanner planner(table, stored, millis);
  for (const Change* const change : changes) TRY(planner.add(*change));
  return planner.finish();
}

}  // namespace rowferry::bigtable::compatible
