#include "engine/placement.h"

#include "mapping/plan.h"

namespace rowferry {
namespace {

Result<void> decide_on_rows(Placement& placement, IfExists choice) {
  const Table& target = placement.plan.target;
  if (choice == IfExists::refuse) {
    return fail(Fault::unsafe,
                "the target's table {} already has rows, and they are not this job's",
                target.name.text())
        .hint(
            "use --if-exists truncate to delete them, or --if-exists merge to keep those whose "
            "keys the source lacks");
  }
  if (choice == IfExists::merge && target.is_keyless()) {
    return fail(Fault::unsafe, "{} has no key, so it cannot be merged with the rows in the target",
                placement.plan.source.name.text())
        .hint("empty the target's table, or leave the table out with --exclude-tables");
  }
  placement.truncates = choice == IfExists::truncate;
  if (choice == IfExists::merge) placement.plan.origin = Origin::merged;
  return {};
}

// A table that was renamed to keep an earlier copy still has that copy's index names.
Result<void> reserve_index_names(Target& target, const std::map<TableName, TablePlan>& replaced,
                                 TableNames& names) {
  std::set<TableName> dropped;
  for (const auto& [source, plan] : replaced)
    if (plan.origin == Origin::created) dropped.insert(plan.target.name);
  for (const ExistingIndex& index : TRY(target.indexes()))
    if (!dropped.contains(index.table)) names.reserve_index(index.table, index.name);
  return {};
}

Result<void> place(Job& job, Placement& placement) {
  const std::optional<TablePlan>& before = placement.replaces;
  const bool same_place = before && before->target.name == placement.plan.target.name;
  if (same_place && before->origin == Origin::created) return {};
  const std::optional<ExistingTable> existing = TRY(job.target.inspect(placement.plan.target));
  if (!existing) return {};
  TRY(adopt(placement.plan, *existing, job.target.dialect()));
  if (!existing->has_rows) return {};
  if (!same_place) return decide_on_rows(placement, job.settings.if_exists);
  return decide_on_rows(placement,
                        before->origin == Origin::merged ? IfExists::merge : IfExists::truncate);
}

}  // namespace

Result<std::vector<Placement>> place_tables(Job& job, std::vector<Table> tables,
                                            const std::map<TableName, TablePlan>& replaced) {
  const Dialect& dialect = job.target.dialect();
  TableNames names(dialect, job.settings.home_schema);
  for (const auto& [id, table] : job.state.tables) names.reserve(table.plan.target);
  if (!tables.empty()) TRY(reserve_index_names(job.target, replaced, names));
  for (Table& table : tables) table.id = job.record.next_table_id++;
  std::vector<Placement> placements;
  for (TablePlan& plan : plan_tables(std::move(tables), dialect, names)) {
    Placement& placement = placements.emplace_back(std::move(plan));
    if (const auto old = replaced.find(placement.plan.source.name); old != replaced.end())
      placement.replaces = old->second;
    TRY(place(job, placement));
  }
  return placements;
}

Result<void> make_room(const Placement& placement, const TableProgress& start, Writer& writer,
                       StateUpdate& update) {
  const TablePlan& plan = placement.plan;
  if (const std::optional<TablePlan>& old = placement.replaces) {
    if (old->origin == Origin::created) TRY(writer.evolve(old->target, SchemaStep::drop));
    erase_table(old->source.id, update);
  }
  if (plan.origin == Origin::created) TRY(writer.evolve(plan.target, SchemaStep::create));
  if (placement.truncates) TRY(writer.evolve(plan.target, SchemaStep::truncate));
  store(plan, update);
  store(plan.source.id, start, update);
  return {};
}

Result<void> check_still_in_place(Target& target, const TablePlan& plan) {
  const std::optional<ExistingTable> existing = TRY(target.inspect(plan.target));
  if (existing && is_as_planned(plan, *existing)) return {};
  return fail(Fault::unsafe, "the target's table {} has been {} since the job last ran",
              plan.target.name.text(), existing ? "altered" : "dropped")
      .hint("copy it again with --recopy {}", plan.source.name.text());
}

}  // namespace rowferry
