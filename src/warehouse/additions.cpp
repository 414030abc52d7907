#include "warehouse/additions.h"

#include "mapping/existing.h"

namespace rowferry::warehouse {

Result<Additions> list_additions(Session& session, const Table& ours) {
  const Vendor& vendor = session.vendor();
  const std::optional<Table> stored = TRY(session.describe(ours.name));
  if (!stored) return {};
  Additions found{added_columns(ours, *stored, vendor.dialect)};
  if (vendor.has_time_travel) {
    found.others.emplace_back("its history");
    return found;
  }
  bool is_complete = !vendor.catalog.additions.empty();
  for (const std::string_view query : vendor.catalog.additions) {
    const Result<TextRows> rows = session.look_up(query, ours.name, 2);
    if (!rows && rows.error().fault != Fault::unsafe && rows.error().fault != Fault::refused)
      return Failure(rows.error());
    is_complete &= rows.has_value();
    for (const auto& row : rows.value_or(TextRows())) {
      if (row[0] != "the index" || !std::ranges::contains(ours.indexes, row[1], &Index::name))
        found.others.push_back(row[0] + " " + row[1]);
    }
  }
  if (!is_complete) found.others.emplace_back("any views and grants, which rowferry cannot list");
  return found;
}

}  // namespace rowferry::warehouse
