#include "engine/placement.h"

#include <set>

#include "mapping/plan.h"
#include "mapping/rules.h"
#include "state/notices.h"
#include "state/proxies.h"

namespace rowferry {
namespace {

Result<void> decide_on_rows(Placement& placement, IfExists choice) {
  const Table& target = placement.plan.target;
  if (choice == IfExists::refuse) {
    return fail(Fault::unsafe, "the target's table {} already has rows that are not this job's",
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
  placement.clearing.truncates = choice == IfExists::truncate;
  if (choice == IfExists::merge) placement.plan.origin = Origin::merged;
  return {};
}

// A table that was renamed keeps its index names. Those of one that is copied again are free only
// for its successor, as it stays until that is whole.
Result<void> reserve_index_names(Target& target, const std::map<TableName, TablePlan>& replaced,
                                 TableNames& names) {
  std::set<TableName> dropped;
  for (const auto& [source, plan] : replaced)
    if (plan.origin == Origin::created) dropped.insert(plan.target.name);
  for (const ExistingIndex& index : TRY(target.indexes()))
    if (!dropped.contains(index.table) || !index.name.starts_with(index.table.name + "_"))
      names.reserve_index(index.table, index.name);
  return {};
}

// For each table that another job fills, that job's name.
Result<std::map<TableName, std::string>> tables_of_other_jobs(
    const std::map<std::string, StoredState>& jobs) {
  std::map<TableName, std::string> owners;
  for (const auto& [name, stored] : jobs) {
    if (Notices::are_in(stored) || is_about_proxies(stored) || is_about_shards(stored)) continue;
    const Result<JobState> state = JobState::from(stored);
    if (!state) return within(fmt::format("the job '{}'", name), state.error());
    for (const auto& [id, table] : state->tables) owners[table.plan.target.name] = name;
  }
  return owners;
}

Result<void> place(Job& job, Placement& placement, const std::map<TableName, std::string>& owners,
                   const Proxies& proxies, const std::set<TableName>& may_exist) {
  const Table& source = placement.plan.source;
  TRY(check_limits(placement.plan, job.target.dialect()));
  TRY(check_capabilities(placement.plan, job.target.capabilities()));
  const TableName name = placement.plan.target.name;
  const TablePlan* const before = placement.clearing.replaces.get();
  const bool is_ours =
      before != nullptr && before->target.name == name && before->origin != Origin::merged;
  if (is_ours && before->origin == Origin::created) {
    if (job.target.capabilities().renames_tables)
      placement.plan.shadow = spare_name(job, source.id);
    return {};
  }
  const std::optional<ExistingTable> existing =
      may_exist.contains(name) ? TRY(job.target.inspect(placement.plan.target)) : std::nullopt;
  if (!existing && job.skips_copy)
    job.progress.warn(fmt::format("the target has no table {}, so it begins empty", name.text()));
  if (!existing) return {};
  if (!source.incarnation.empty() && existing->incarnation == source.incarnation)
    return fail(Fault::usage, "the target's table {} is the source's own", name.text());
  TRY(adopt(placement.plan, *existing, job.target.dialect()));
  const auto owner = owners.find(name);
  // A proxy may write at any moment, and what it has written is newer than the copy.
  if (proxies.have_filled(source.name.name) && owner == owners.end() &&
      job.settings.if_exists != IfExists::truncate)
    return decide_on_rows(placement, IfExists::merge);
  if ((!existing->has_rows || job.skips_copy) && owner == owners.end()) return {};
  const IfExists choice = is_ours ? IfExists::truncate : job.settings.if_exists;
  if (choice == IfExists::refuse && owner != owners.end()) {
    return fail(Fault::unsafe, "the target's table {} is filled by the job '{}'", name.text(),
                owner->second)
        .hint("go on with that job by --name, or if it is over, use --if-exists truncate");
  }
  if (choice == IfExists::merge && !job.target.capabilities().changes_rows)
    return fail(Fault::usage, "rows cannot be changed in this target, so none can be merged");
  return decide_on_rows(placement, choice);
}

}  // namespace

std::string spare_name(const Job& job, TableId table) {
  return NameScope(job.target.dialect(), NameOf::relation)
      .assign(fmt::format("_rowferry_{}_{}", job.record.instance, table));
}

Result<std::vector<Placement>> place_tables(Job& job, std::vector<Table> tables,
                                            const std::map<TableName, TablePlan>& replaced,
                                            const ObstacleHandler& on_obstacle) {
  if (tables.empty()) return {};
  const Dialect& dialect = job.target.dialect();
  TableNames names(dialect, job.settings.home_schema, job.record.schema_names);
  for (const auto& [id, table] : job.state.tables) names.reserve(table.plan.target);
  TRY(reserve_index_names(job.target, replaced, names));
  const std::map<std::string, StoredState> others = TRY(job.target.other_jobs());
  const std::map<TableName, std::string> owners = TRY(tables_of_other_jobs(others));
  const Proxies proxies = TRY(Proxies::among(others, job.settings.home_schema));
  TRY(proxies.check_origin_is_whole());
  for (Table& table : tables) table.id = job.record.next_table_id++;
  std::vector<Placement> placements;
  const Mapping mapping{dialect, job.record.rules, job.record.types};
  std::vector<TablePlan> plans = TRY(plan_tables(std::move(tables), mapping, names));
  std::set<TableName> may_exist;
  for (const TablePlan& plan : plans) may_exist.insert(plan.target.name);
  may_exist = TRY(job.target.may_have(std::move(may_exist)));
  placements.reserve(plans.size());
  for (TablePlan& plan : plans) {
    Placement& placement = placements.emplace_back(std::move(plan));
    if (const auto old = replaced.find(placement.plan.source.name); old != replaced.end())
      placement.clearing.replaces = std::make_shared<const TablePlan>(old->second);
    if (const std::optional<std::string> doubt = doubt_about_key(placement.plan))
      job.progress.warn(*doubt);
    const Result<void> placed = place(job, placement, owners, proxies, may_exist).and_then([&] {
      return TableFit::of(placement.plan, dialect).transform([](const TableFit& /*fit*/) {});
    });
    if (!placed) TRY(on_obstacle ? on_obstacle(placed.error()) : placed);
  }
  return placements;
}

Result<void> make_room(const TableState& table, const Clearing& clearing, Writer& writer,
                       StateUpdate& update) {
  const TablePlan& plan = table.plan;
  if (const TablePlan* const old = clearing.replaces.get()) {
    if (plan.shadow.empty()) TRY(drop_table(*old, writer));
    if (!plan.shadow.empty() && !old->shadow.empty())
      TRY(writer.evolve(old->being_filled(), SchemaStep::drop));
    erase_table(old->source.id, update);
  }
  if (plan.origin == Origin::created) TRY(writer.evolve(plan.being_filled(), SchemaStep::create));
  if (clearing.truncates) TRY(writer.evolve(plan.target, SchemaStep::truncate));
  store(plan, update);
  store(plan.source.id, table.progress, update);
  return {};
}

Result<bool> take_new_rules(const Job& job, TableState& table) {
  TablePlan& plan = table.plan;
  const std::string name = plan.source.name.text();
  const Result<RulesOfTable> rules = rules_for(job.record.rules, plan.source);
  if (!rules) return within(name, rules.error());
  if (*rules == plan.rules && job.record.types == plan.types) return false;
  const Mended mended = table.mended();
  const auto in_effect = [&](RulesOfTable all) {
    for (auto& [column, rule] : all.columns)
      if (table.rejected() == 0 && !mended.contains(column)) rule.on_bad_value.reset();
    std::erase_if(all.columns, [](const auto& entry) { return entry.second == ColumnRule(); });
    return all;
  };
  if (in_effect(*rules) != in_effect(plan.rules) || job.record.types != plan.types) {
    return fail(Fault::unsafe, "{} was copied with other rules or other --types", name)
        .hint("give the same ones, or none, or copy it again with --recopy {}", name);
  }
  plan.rules = *rules;
  TRY(TableFit::of(plan, job.target.dialect()));
  return true;
}

bool is_as_begun(const Table& planned, Table listed) {
  listed.id = planned.id;
  return planned.is_keyless() ? listed == planned
                              : listed.columns == planned.columns && listed.key == planned.key;
}

Result<void> drop_table(const TablePlan& plan, Writer& writer) {
  if (plan.origin != Origin::created) return {};
  if (!plan.shadow.empty()) TRY(writer.evolve(plan.being_filled(), SchemaStep::drop));
  return writer.evolve(plan.target, SchemaStep::drop);
}

Result<void> check_still_in_place(Target& target, TablePlan& plan) {
  const std::optional<ExistingTable> existing = TRY(target.inspect(plan.being_filled()));
  if (existing && is_as_planned(plan, *existing)) {
    for (std::size_t i = 0; i < existing->columns.size(); ++i)
      plan.target.columns[i].type.labels = existing->columns[i].type.labels;
    return {};
  }
  return fail(Fault::unsafe, "the target's table {} has been {} since the job last ran",
              plan.target.name.text(), existing ? "altered" : "dropped")
      .hint("copy it again with --recopy {}", plan.source.name.text());
}

}  // namespace rowferry
