#include "connectors/lake/upkeep.h"

#include "dialects/alterations.h"

namespace rowferry::lake {
namespace {

Result<Column> stored_column(const Column& planned, const TableName& table, const Traits& traits) {
  Column column{.name = planned.name, .nullable = planned.nullable};
  TRY(traits.set_type(column, traits.name_of(planned.type), table));
  return column;
}

// Iceberg's promotions.
bool reads_as(const Type& written, const Type& wanted, const Traits& traits) {
  return written == wanted ||
         (traits.has_field_ids && written.kind == wanted.kind && written.scale == wanted.scale);
}

class Redefinition {
 public:
  explicit Redefinition(const Draft& draft)
      : traits_(draft.traits()),
        last_id_(draft.now().last_column_id),
        table_{.name = draft.now().table.name, .incarnation = draft.now().table.incarnation} {}

  // A column that the user has made nullable stays so, unless the plan `adds_not_null`.
  Result<void> keep(const Column& old, const Column& planned, bool adds_not_null) {
    Column column = TRY(stored_column(planned, table_.name, traits_));
    column.nullable |= old.nullable && !adds_not_null;
    const bool is_readable = reads_as(old.type, column.type, traits_);
    column.id = is_readable ? old.id : next_id();
    rewrites_ |= !is_readable || (!traits_.has_field_ids && old.name != column.name);
    reading_.push_back({old.id, old.name, column.type, true, column.native_type});
    return put(std::move(column));
  }

  Result<void> add(const Column& planned, const std::string& fill) {
    Column column = TRY(stored_column(planned, table_.name, traits_));
    column.id = next_id();
    rewrites_ |= !Cell(fill.data()).is_null();
    fills_[reading_.size()] = fill;
    reading_.push_back(column);
    return put(std::move(column));
  }

  // Without ids, a later column of that name would show its values.
  void drop_some() { rewrites_ |= !traits_.has_field_ids; }

  Result<void> carry_out(Draft& draft, const Index& key) {
    table_.key.parts = key.parts;
    draft.redefine(table_);
    return rewrites_ ? draft.rewrite(std::vector(draft.now().files), reading_, fills_)
                     : Result<void>();
  }

 private:
  std::uint32_t next_id() { return traits_.has_field_ids ? ++last_id_ : 0; }

  Result<void> put(Column column) {
    if (table_.find_column(column.name))
      return fail(Fault::unsafe, "the target's table already has a column {}", column.name);
    table_.columns.push_back(std::move(column));
    return {};
  }

  const Traits& traits_;
  std::uint32_t last_id_;
  Table table_;
  std::vector<Column> reading_;  // The old files, for each new column.
  Fills fills_;
  bool rewrites_ = false;
};

}  // namespace

Result<Table> as_stored(const Table& planned, const Traits& traits) {
  Table table{.name = planned.name, .key = {.parts = planned.key.parts}};
  for (const Column& column : planned.columns) {
    table.columns.push_back(TRY(stored_column(column, table.name, traits)));
    if (traits.has_field_ids) table.columns.back().id = std::uint32_t(table.columns.size());
  }
  return table;
}

Result<void> alter_table(Draft& draft, const Alteration& alteration) {
  TRY(draft.close_file());
  const auto& [before, after, fills, converted] = alteration;
  const Table stored = draft.now().table;
  const std::vector<std::size_t> places = TRY(stored_places(before, stored, draft.traits()));
  const bool has_new_key = sql::changes_key(alteration);
  Redefinition next(draft);
  for (std::size_t i = 0; i < after.columns.size(); ++i) {
    const Column* const was = before.counterpart(after.columns[i]);
    TRY(was == nullptr
            ? next.add(after.columns[i], fills.at(i))
            : next.keep(stored.columns[places[was - before.columns.data()]], after.columns[i],
                        was->nullable || (has_new_key && after.is_in_key(i))));
  }
  if (after.columns.size() - fills.size() < before.columns.size()) next.drop_some();
  for (std::size_t i = 0; i < stored.columns.size(); ++i)
    if (!std::ranges::contains(places, i))
      TRY(next.keep(stored.columns[i], stored.columns[i], false));
  // A table of the user's keeps its lack of a key.
  return next.carry_out(draft, stored.is_keyless() && !has_new_key ? Index() : after.key);
}

std::vector<File> files_to_merge(const std::vector<File>& files) {
  constexpr std::size_t enough = 16;
  std::uint64_t least = 0;
  for (const std::uint64_t most : {256 << 10, 4 << 20}) {
    std::vector<File> alike;
    for (const File& file : files)
      if (file.bytes >= least && file.bytes < most && alike.size() < 4 * enough)
        alike.push_back(file);
    if (alike.size() >= enough) return alike;
    least = most;
  }
  return {};
}

}  // namespace rowferry::lake
