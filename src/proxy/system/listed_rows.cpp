#include "proxy/system/listed_rows.h"

namespace rowferry::proxy {

void ListedRows::add(Fields fields) {
  LiveRow row;
  bigtable::Key clustering;
  for (const Column& column : table_->table.columns)
    row.slots.push_back({std::move(fields[column.name])});
  for (std::size_t i = table_->partition_size(); i < table_->key_size(); ++i)
    clustering.push_back(row.slots[i].value.value_or(""));
  row.position = position_of(*table_, clustering);
  partitions_[place_of(row.partition(*table_))][row.position] = row;
}

Result<void> ListedRows::scan(const bigtable::Scan& scan, const bigtable::RowVisitor& visit) const {
  std::vector<Place> places;
  for (const bigtable::Slice& slice : scan.slices.value_or(std::span<const bigtable::Slice>()))
    places.push_back(place_of(slice.partition));
  for (const auto& [place, rows] : partitions_) {
    if (!scan.slices && place.first >= scan.first_token && place.first <= scan.last_token &&
        (!scan.after || place >= place_of(scan.after->partition)))
      places.push_back(place);
  }
  for (const Place& place : places) {
    const auto found = partitions_.find(place);
    if (found == partitions_.end()) continue;
    const bool is_resumed = scan.after && place.second == scan.after->partition;
    const std::vector<bigtable::Span> spans =
        remaining(scan.spans, is_resumed ? scan : bigtable::Scan());
    std::vector<const LiveRow*> rows;
    for (const auto& [position, row] : found->second)
      if (is_within(spans, position)) rows.push_back(&row);
    if (scan.reversed) std::ranges::reverse(rows);
    for (const LiveRow* const row : rows) {
      LiveRow copy = *row;
      const bigtable::Step step = TRY(visit(copy));
      if (step == bigtable::Step::stop) return {};
      if (step == bigtable::Step::next_partition) break;
    }
  }
  return {};
}

std::string text_list(const std::vector<std::string>& texts) {
  return cql::join_parts(type_named("list<text>"), std::vector<Value>(texts.begin(), texts.end()));
}

}  // namespace rowferry::proxy
