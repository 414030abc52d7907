#include "engine/verify/verify.h"

#include <ranges>

#include "engine/choice.h"
#include "mapping/plan.h"

namespace rowferry {
namespace {

using Tables = std::map<TableName, TableToCompare>;

// The job's own tables, each with an obstacle until the source's catalog shows it.
Tables tables_of_job(const JobState& state, const Selection& selection, const Settings& settings) {
  Tables tables;
  const JobRecord job = state.job.value_or(JobRecord());
  for (const auto& [id, table] : state.tables) {
    if (!selection.chooses(table.plan.source.name)) continue;
    const bool rejects = table.rejected() > 0 || job.on_bad_value == OnBadValue::reject;
    tables[table.plan.source.name] = {.plan = table.plan,
                                      .rejects_bad_values = rejects,
                                      .obstacle = "the source no longer has it",
                                      .expiry_file = settings.local_file(job, "expiries")};
  }
  return tables;
}

Result<void> add_catalog(const Catalog& catalog, TableNames& names, const Mapping& mapping,
                         Tables& tables) {
  std::vector<Table> unplanned;
  for (const CatalogEntry& entry : catalog.entries)
    if (!tables.contains(entry.table.name)) unplanned.push_back(entry.table);
  for (const TablePlan& plan : TRY(plan_tables(std::move(unplanned), mapping, names)))
    tables[plan.source.name] = {plan};
  for (const CatalogEntry& entry : catalog.entries) {
    TableToCompare& table = tables.at(entry.table.name);
    table.estimated_rows = entry.rows;
    table.estimated_bytes = entry.bytes;
    table.obstacle = same_shape(entry.table, table.plan.source)
                         ? ""
                         : "it has been altered in the source since it was copied";
  }
  return {};
}

// Takes the target's columns as they are today.
Result<void> look_at_target(Target& target, TableToCompare& table) {
  const auto fit_existing = [&](const std::optional<ExistingTable>& existing) -> Result<void> {
    if (!existing)
      return fail(Fault::unsafe, "the target has no table {}", table.plan.target.name.text());
    return adopt(table.plan, *existing, target.dialect());
  };
  const Result<void> usable = target.inspect(table.plan.target).and_then(fit_existing);
  if (usable || usable.error().fault != Fault::unsafe) return usable;
  table.obstacle = usable.error().message;
  return {};
}

Result<Tables> find_tables(Source& source, Target& target, const Verification& verification) {
  const Settings& settings = verification.settings;
  const JobState state = TRY(JobState::from(TRY(target.state())));
  const Selection selection = TRY(selection_for_run(settings, state));
  const JobRecord job = settings.applied_to(state.job.value_or(JobRecord()));
  const bool filter_is_the_jobs = settings.filter == RowFilter() && job.filter != RowFilter();
  if (filter_is_the_jobs)
    verification.progress.inform(
        "the source is read through the job's token range and write times");
  TRY(source.filter_rows(filter_is_the_jobs ? job.filter : settings.filter));
  TableNames names(target.dialect(), settings.home_schema, job.schema_names);
  for (const auto& [id, table] : state.tables) names.reserve(table.plan.target);
  Tables tables = tables_of_job(state, selection, settings);
  const Catalog catalog =
      TRY(read_chosen_tables(source, selection, settings, verification.progress));
  TRY(add_catalog(catalog, names, {target.dialect(), job.rules, job.types}, tables));
  for (auto& [name, table] : tables)
    if (table.obstacle.empty()) TRY(look_at_target(target, table));
  return tables;
}

TableVerdict report_obstacle(const TableToCompare& table, const DifferenceSink& sink) {
  sink({.sort = Difference::Sort::table, .plan = table.plan, .detail = table.obstacle});
  return {.name = table.plan.source.name.text(), .differences = 1};
}

void start_progress(Progress& progress, const Tables& tables) {
  progress.tables = tables.size();
  progress.rows_expected = 0;
  for (const auto& [name, table] : tables) progress.rows_expected += table.estimated_rows;
  progress.stage = Stage::verifying;
}

}  // namespace

Result<std::vector<TableVerdict>> verify_database(const Connectors& connect,
                                                  const Verification& verification,
                                                  const std::stop_token& stop) {
  // A retry keeps the verdicts so far, and begins the table that was under way again.
  std::map<TableName, TableVerdict> verdicts;
  const auto attempt = [&](Source& source, Target& target, bool& made_progress) -> Result<void> {
    const Tables tables = TRY(find_tables(source, target, verification));
    start_progress(verification.progress, tables);
    std::unique_ptr<BothSides> sides;
    for (const auto& [name, table] : tables) {
      if (verdicts.contains(name)) continue;
      if (!sides && table.obstacle.empty())
        sides = TRY(BothSides::open(source, target, verification.settings, stop));
      TableVerdict verdict = table.obstacle.empty()
                                 ? TRY(compare_table(table, target.dialect(), *sides, verification))
                                 : report_obstacle(table, verification.sink);
      verdicts[name] = std::move(verdict);
      verification.progress.tables_done = verdicts.size();
      made_progress = true;
    }
    return {};
  };
  TRY(with_retries(connect, verification.settings, verification.progress, stop, attempt));
  return std::ranges::to<std::vector>(std::views::values(verdicts));
}

}  // namespace rowferry
