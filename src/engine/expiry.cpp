#include "engine/expiry.h"

#include "model/stamps.h"

namespace rowferry {
namespace {

// TTLs are whole seconds, and are rounded on their way from one server to the other.
constexpr std::int64_t slack_seconds = 3;

// Each column's first expiry, and the row's, which is that of its last cell.
void add_expiries(const Table& table, Row row, std::vector<Expiry>& out) {
  const StampedRow stamped(row, table.columns.size());
  const std::size_t start = out.size();
  std::optional<std::int64_t> last;
  for (std::size_t i = 0; i < stamped.count(); ++i) {
    const Stamp stamp = stamped[i];
    if (!table.columns[stamp.column].is_static) last = std::max(last.value_or(0), stamp.expires);
    if (stamp.expires == Stamp::never) continue;
    if (out.size() == start || out.back().column != stamp.column)
      out.push_back({0, table.id, stamp.column, stamp.expires});
    out.back().at = std::min(out.back().at, stamp.expires);
  }
  if (last && *last != Stamp::never) out.push_back({0, table.id, Expiry::whole_row, *last});
}

}  // namespace

std::vector<Expiry> expiries_in(const TablePlan& plan, const Batch& rows) {
  RowHasher hasher(plan, 1);
  std::vector<Expiry> expiries;
  for (const Row row : rows) {
    const std::size_t start = expiries.size();
    add_expiries(plan.shaped, row, expiries);
    if (expiries.size() == start) continue;
    const std::uint64_t key_hash = hasher.hash_key(row);
    for (std::size_t i = start; i < expiries.size(); ++i) expiries[i].key_hash = key_hash;
  }
  return expiries;
}

ExpiredCells::ExpiredCells(const TablePlan& plan)
    : plan_(plan), hasher_(plan, 1), now_(expiry_clock() + slack_seconds) {}

Result<void> ExpiredCells::recall(const std::filesystem::path& file,
                                  const std::function<bool(std::uint64_t)>& wanted) {
  return ExpiryFile::read(file, [&](const Expiry& expiry) {
    if (expiry.table == plan_.shaped.id && expiry.at <= now_ && wanted(expiry.key_hash))
      noted_.emplace(expiry.key_hash, expiry.column);
  });
}

bool ExpiredCells::explain(const Difference& difference) {
  if (!difference.row || !plan_.shaped.has_stamps) return false;
  const std::uint64_t key_hash = hasher_.hash_key(*difference.row);
  const auto has_expired = [&](Row row, bool is_targets, std::size_t column) {
    std::vector<Expiry> expiries;
    add_expiries(plan_.shaped, row, expiries);
    const auto own = std::ranges::find(expiries, column, &Expiry::column);
    return (own != expiries.end() && own->at <= now_) ||
           (is_targets && noted_.contains({key_hash, std::uint32_t(column)}));
  };
  if (!difference.target_row)
    return has_expired(*difference.row, difference.sort == Difference::Sort::extra,
                       Expiry::whole_row);

  std::vector<Cell> source;
  std::vector<Cell> target;
  difference.row->split(source);
  difference.target_row->split(target);
  return std::ranges::all_of(difference.columns, [&](std::size_t i) {
    const bool in_parts = plan_.shaped.columns[i].type.by_element;
    return ((in_parts || target[i].is_null()) && has_expired(*difference.row, false, i)) ||
           ((in_parts || source[i].is_null()) && has_expired(*difference.target_row, true, i));
  });
}

}  // namespace rowferry
