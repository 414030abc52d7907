#include "engine/shared_tables.h"

#include <ranges>

#include "mapping/table_fit.h"
#include "state/merges.h"
#include "state/notices.h"
#include "state/shards.h"

namespace rowferry {
namespace {

std::map<std::string, std::string> constants_in_key(const TablePlan& plan) {
  std::map<std::string, std::string> constants;
  for (const IndexPart& part : plan.target.key.parts) {
    if (const std::optional<std::string>& constant = plan.rule_of(part.column).constant)
      constants[plan.target.columns[part.column].name] = *constant;
  }
  return constants;
}

}  // namespace

// The constants are what the conversion makes of a row that has no values of its own.
Result<RowOwnership> RowOwnership::of(const TablePlan& plan, const Dialect& dialect) {
  TablePlan unfiltered = plan;
  unfiltered.rules.table.where.reset();
  const TableFit fit = TRY(TableFit::of(unfiltered, dialect));
  Batch blank(Label{.table = plan.source.id, .is_partial = 1});
  blank.begin_row(Op::remove);
  for (std::size_t i = 0; i < plan.source.columns.size(); ++i) blank.add_absent();
  blank.end_row();
  Batch spare;
  RowOwnership ownership;
  const auto leave_out = [](const BadValue& /*bad*/) { return Result<void>(); };
  for (const Row row : *TRY(fit.apply(blank, spare, leave_out))) {
    for (std::size_t column = 0; const Cell cell : row) {
      if (plan.target.is_in_key(column) && plan.rule_of(column).constant)
        ownership.constants_[column] = cell.encoded();
      ++column;
    }
  }
  return ownership;
}

bool RowOwnership::owns(Row row) const {
  Packed<Cell> cell = row.begin();
  for (std::size_t at = 0; const auto& [column, constant] : constants_) {
    for (; at < column; ++at) ++cell;
    if ((*cell).encoded() != constant) return false;
  }
  return can_tell();
}

Result<OtherJobs> OtherJobs::read(Target& target, const std::string& home_schema) {
  const std::map<std::string, StoredState> jobs = TRY(target.other_jobs());
  OtherJobs others;
  others.proxies = TRY(Proxies::among(jobs, home_schema));
  for (const auto& [name, stored] : jobs) {
    if (Notices::are_in(stored) || is_about_proxies(stored) || is_about_shards(stored)) continue;
    if (Merges::are_in(stored)) {
      for (const auto& [table, writer] : TRY(Merges::from(stored)))
        others.uses_.emplace(table, Use{.job = writer, .has_ended = true});
      continue;
    }
    const Result<JobState> state = JobState::from(stored);
    if (!state) return within(fmt::format("the job '{}'", name), state.error());
    for (const TableState& table : state->tables | std::views::values) {
      const TablePlan& plan = table.plan;
      others.uses_.emplace(plan.target.name,
                           Use{name, plan.origin, table.is_resyncing(), constants_in_key(plan)});
    }
    // The rows that a job has merged stay when its source drops the table.
    for (const RetainedTable& table : state->retained | std::views::values) {
      if (const TablePlan& plan = table.plan; plan.origin == Origin::merged)
        others.uses_.emplace(plan.target.name,
                             Use{name, plan.origin, false, constants_in_key(plan), true});
    }
  }
  return others;
}

std::string OtherJobs::filling(const TableName& table) const {
  for (auto [use, end] = uses_.equal_range(table); use != end; ++use)
    if (!use->second.has_ended) return use->second.job;
  return "";
}

std::string OtherJobs::resyncing(const TableName& table) const {
  for (auto [use, end] = uses_.equal_range(table); use != end; ++use)
    if (use->second.is_resyncing && use->second.origin != Origin::merged) return use->second.job;
  return "";
}

bool OtherJobs::has_record_of(const TableName& table, const std::string& writer) const {
  const auto [first, end] = uses_.equal_range(table);
  return std::any_of(first, end, [&](const auto& use) {
    return use.second.has_ended && use.second.job == writer;
  });
}

// A job that has emptied a table, or found it empty, came after the one that created it.
std::vector<const OtherJobs::Use*> OtherJobs::sharers(const TablePlan& plan) const {
  std::vector<const Use*> found;
  for (auto [use, end] = uses_.equal_range(plan.target.name); use != end; ++use) {
    const Origin theirs = use->second.origin;
    if (theirs == Origin::merged || plan.origin == Origin::merged ||
        (theirs == Origin::adopted && plan.origin == Origin::created))
      found.push_back(&use->second);
  }
  return found;
}

std::string OtherJobs::sharing(const TablePlan& plan) const {
  const std::vector<const Use*> others = sharers(plan);
  if (!others.empty()) return fmt::format("the rows that '{}' has merged in", others.front()->job);
  return plan.origin == Origin::merged ? "the rows that it had before the job" : "";
}

bool OtherJobs::can_tell_rows_apart(const TablePlan& plan) const {
  const std::map<std::string, std::string> ours = constants_in_key(plan);
  const auto has_other_constant = [&](const Use* use) {
    return std::ranges::any_of(use->constants, [&](const auto& theirs) {
      const auto found = ours.find(theirs.first);
      return found != ours.end() && found->second != theirs.second;
    });
  };
  return !ours.empty() && (plan.origin != Origin::merged || plan.owns_constant_rows) &&
         std::ranges::all_of(sharers(plan), has_other_constant);
}

Failure cannot_tell_own_rows(const TablePlan& plan, std::string_view sharing) {
  return fail(Fault::unsafe,
              "{0} needs a resync, but the target's table also holds {1}, and the job cannot tell "
              "its own rows from those",
              plan.source.name.text(), sharing)
      .hint(
          "run with --recopy {0} --if-exists merge to keep every row that the source lacks, or "
          "with --recopy {0} --if-exists truncate to remove them all",
          plan.source.name.text());
}

Result<void> record_merges(
    const std::vector<TableName>& tables, const std::string& writer, const OtherJobs& others,
    const std::function<Result<std::unique_ptr<Target>>(const std::string& job)>& connect,
    const std::stop_token& stop) {
  StateUpdate update;
  for (const TableName& table : tables)
    if (!others.filling(table).empty() && !others.has_record_of(table, writer))
      Merges::add(table, writer, update);
  if (update.put.empty()) return {};
  const std::unique_ptr<Target> record = TRY(connect(Merges::job_name(writer)));
  TRY(lock_and_claim(*record));
  return TRY(record->writer(stop))->commit(update);
}

}  // namespace rowferry
