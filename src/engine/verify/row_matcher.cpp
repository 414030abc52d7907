#include "engine/verify/row_matcher.h"

#include <algorithm>

#include "model/stamps.h"
#include "model/value_text.h"

namespace rowferry {
namespace {

std::vector<std::size_t> unequal_columns(Row left, Row right) {
  std::vector<std::size_t> columns;
  Packed<Cell> others = right.begin();
  std::size_t column = 0;
  for (const Cell cell : left) {
    if (cell.encoded() != others.next().encoded()) columns.push_back(column);
    ++column;
  }
  return columns;
}

}  // namespace

void RowMatcher::add(Side side, Row row) {
  Batch plain;
  plain.add_row(Op::insert, StampedRow(comparable_.of(row), plan_.target.columns.size()).cells);
  const Row comparable = *plain.begin();
  const auto key = unmatched_.try_emplace(std::string(identity_.of(comparable))).first;
  std::vector<Seen>& versions = key->second;
  auto seen = std::ranges::find(versions, comparable.encoded(), &Seen::comparable);
  if (seen == versions.end())
    seen = versions.insert(seen, {std::string(row.encoded()), std::string(comparable.encoded())});
  seen->balance += side == Side::source ? 1 : -1;
  if (seen->balance == 0) versions.erase(seen);
  if (versions.empty()) unmatched_.erase(key);
}

std::vector<Difference> RowMatcher::differences_of(const std::vector<Seen>& versions) const {
  using Sort = Difference::Sort;
  if (versions.size() == 2 && versions[0].balance * versions[1].balance == -1) {
    const Seen& source = versions[versions[0].balance > 0 ? 0 : 1];
    const Seen& target = versions[versions[0].balance > 0 ? 1 : 0];
    return {{Sort::different, plan_, Row(source.row.data()), Row(target.row.data()),
             unequal_columns(Row(source.comparable.data()), Row(target.comparable.data()))}};
  }
  std::vector<Difference> all;
  all.reserve(versions.size());
  for (const Seen& seen : versions) {
    all.push_back({.sort = seen.balance > 0 ? Sort::missing : Sort::extra,
                   .plan = plan_,
                   .row = Row(seen.row.data()),
                   .copies = std::uint64_t(std::abs(seen.balance))});
  }
  return all;
}

void RowMatcher::report(const DifferenceSink& sink) {
  // Shorter first, which puts numbers in their order.
  std::vector<std::tuple<std::size_t, std::string, const std::vector<Seen>*>> sorted;
  for (const auto& [key, versions] : unmatched_) {
    std::string shown = show_key(plan_.target, Row(versions.front().row.data()));
    sorted.emplace_back(shown.size(), std::move(shown), &versions);
  }
  std::ranges::sort(sorted);
  for (const auto& [size, shown, versions] : sorted)
    for (const Difference& difference : differences_of(*versions)) sink(difference);
}

}  // namespace rowferry
