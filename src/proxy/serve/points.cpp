#include "proxy/serve/points.h"

namespace rowferry::proxy {
namespace {

class OneRow final : public bigtable::RowSource {
 public:
  explicit OneRow(const LiveRow* row) : row_(row) {}

  Result<void> scan(const bigtable::Scan& /*scan*/,
                    const bigtable::RowVisitor& visit) const override {
    if (row_ == nullptr) return {};
    LiveRow copy = *row_;
    TRY(visit(copy));
    return {};
  }

 private:
  const LiveRow* row_;
};

bool names_one_row(const Restrictions& where) {
  return where.names_partitions() && where.names_rows() && !where.has_partition_in() &&
         !where.has_clustering_in() && !where.has_token_range();
}

}  // namespace

bool is_point(const Plan& plan) {
  if (const auto* const query = std::get_if<SelectPlan>(&plan.body))
    return !query->table->path.id.empty() && names_one_row(query->where);
  const auto* const all = std::get_if<Plan::Modifications>(&plan.body);
  if (all == nullptr || all->batch) return false;
  const ModificationPlan& write = all->parts[0];
  // The compatible layout would mix two writes to one row.
  return names_one_row(write.where()) && !write.table()->is_compatible() &&
         !write.is_conditional() && !write.takes_json() && !write.uses_statics() &&
         std::ranges::none_of(write.operations(), &Operation::needs_row);
}

Result<void> Points::add_read(const SelectPlan& query, const Context& context, OnRead then) {
  PointRead read{TRY(query.where.partitions(context)).at(0), TRY(query.where.spans(context)),
                 std::move(then)};
  reads_[query.table].push_back(std::move(read));
  return {};
}

Result<void> Points::add_write(const Writes& writes, OnWritten then) {
  bigtable::TableWrite write = std::move(TRY(plain_changes_of(database_, writes)).at(0));
  writes_[write.table].push_back({std::move(write.changes), std::move(then)});
  return {};
}

void Points::read(const TableRef& table, const std::vector<PointRead>& reads) {
  std::vector<bigtable::Slice> slices;
  slices.reserve(reads.size());
  for (const PointRead& read : reads) slices.push_back({read.partition, read.spans});
  std::map<std::pair<bigtable::Key, std::string>, LiveRow> found;
  const Result<void> outcome = database_.rows(table)->scan({.slices = slices}, [&](LiveRow& row) {
    std::pair key(row.partition(*table), row.position);
    found.try_emplace(std::move(key), std::move(row));
    return bigtable::Step::next_row;
  });
  for (const PointRead& each : reads) {
    if (outcome) {
      const auto row = found.find({each.partition, each.spans.at(0).from});
      const OneRow source(row == found.end() ? nullptr : &row->second);
      each.then({}, source);
    } else if (reads.size() == 1 || outcome.error().fault == Fault::unreachable) {
      each.then(outcome, OneRow(nullptr));
    } else {
      read(table, {each});  // One bad row must not fail the others.
    }
  }
}

void Points::write(const TableRef& table, const std::vector<PointWrite>& writes) {
  std::vector<bigtable::Change> changes;
  for (const PointWrite& each : writes) changes.append_range(each.changes);
  Result<void> outcome = database_.rows(table)->write(changes);
  // Limits are checked before anything is sent. After any other failure, some may have been
  // applied.
  const bool is_over_limit = !outcome && outcome.error().fault == Fault::bad_value;
  if (!outcome && !is_over_limit && writes.size() > 1) outcome.error().fault = Fault::unreachable;
  const bool tries_each = is_over_limit && writes.size() > 1;
  for (const PointWrite& each : writes) tries_each ? write(table, {each}) : each.then(outcome);
}

void Points::run() {
  for (const auto& [table, reads] : reads_) read(table, reads);
  for (const auto& [table, writes] : writes_) write(table, writes);
}

}  // namespace rowferry::proxy
