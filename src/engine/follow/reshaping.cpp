#include "engine/follow/reshaping.h"

#include "engine/intents.h"
#include "engine/placement.h"
#include "mapping/replan.h"

namespace rowferry {
namespace {

using Rows = TableChange::Rows;

// Otherwise only the history of its schema has to know.
bool shows(const TableChange& change, const Table& was) {
  const std::optional<Table>& now = change.table;
  return !now || change.rows != Rows::kept || now->name != was.name || !same_shape(*now, was) ||
         now->indexes != was.indexes ||
         !std::ranges::equal(now->columns, was.columns, {}, &Column::nullable, &Column::nullable);
}

Failure cannot_follow(const TableState& table, const Error& error) {
  if (error.fault != Fault::usage && error.fault != Fault::unsafe) return Failure(error);
  const std::string name = table.plan.source.name.text();
  return fail(Fault::unsafe, "a change to {} cannot be followed: {}", name, error.message)
      .hint(
          "nothing of it has been applied; mend the target and run again, or mend the job's rules "
          "and add --recopy {}",
          name);
}

class Reshaping {
 public:
  Reshaping(Job& job, const SchemaChange& change, Roster& roster, Writer& writer)
      : job_(job),
        change_(change),
        roster_(roster),
        writer_(writer),
        on_ddl_(change.statement.empty() ? OnDdl::apply : job.record.on_ddl) {}

  // Changes nothing in the target.
  Result<void> decide() {
    for (const TableChange& each : change_.tables) TRY(decide(each));
    // An outdated table keeps its names until it is copied again, so none can be freed for sure.
    std::erase_if(revised_, [&](const Revised& table) {
      const bool is_blocked = table.is_renamed() && !outdated_.empty();
      if (is_blocked)
        outdated_.emplace(table.state->id(), "it was renamed together with another that must be");
      return is_blocked;
    });
    return {};
  }

  Result<void> carry_out(const Position& start) {
    TRY(announce_changes());
    for (const TableState* const table : dropped_) TRY(drop(*table));
    TRY(move_aside());
    for (Revised& table : revised_) TRY(revise(table));
    for (const Placement& placement : created_) TRY(create(placement, start));
    for (const auto& [id, reason] : outdated_) TRY(roster_.outdate(id, reason));
    for (const TableChange& each : change_.tables)
      if (each.table) roster_.note(*each.table);
    return {};
  }

 private:
  struct Revised {
    TableState* state;
    TablePlan plan;
    Alteration alteration;
    bool is_emptied;

    bool is_renamed() const { return plan.source.name != state->plan.source.name; }
  };

  Result<void> decide(const TableChange& change) {
    const ActiveTable* const table = roster_.find(change.id);
    const bool is_new = change.id >= job_.record.next_table_id;
    if (table == nullptr && !is_new && change.id != 0) return {};
    if (on_ddl_ == OnDdl::stop && (table == nullptr || shows(change, table->state.plan.source))) {
      return fail(Fault::unsafe, "the source's schema has changed: {}",
                  first_bytes(change_.statement, 300))
          .hint(
              "nothing of that has been applied; run again with --on-ddl apply, or --on-ddl "
              "ignore");
    }
    if (table == nullptr) return decide_on_newcomer(change);
    TableState& state = table->state;
    const bool ignores = on_ddl_ == OnDdl::ignore;
    if (change.rows == Rows::unknown && !(ignores && change.table)) {
      outdated_.emplace(change.id, change.reason);
    } else if (!ignores && state.plan.origin == Origin::merged &&
               (!change.table || change.rows == Rows::none)) {
      outdated_.emplace(change.id, "the source has emptied or dropped it");
    } else if (change.table) {
      const Result<void> decided = decide_on_revision(state, change, *change.table);
      if (!decided) return cannot_follow(state, decided.error());
    } else {
      dropped_.push_back(&state);
    }
    return {};
  }

  bool takes_part(const TableState& table) const {
    return roster_.find(table.id()) != nullptr &&
           std::ranges::contains(change_.tables, table.id(), &TableChange::id);
  }

  const TableState* holder_of(const TableName& name) const {
    for (const auto& [id, table] : job_.state.tables)
      if (table.plan.source.name == name) return &table;
    return nullptr;
  }

  Result<void> decide_on_newcomer(const TableChange& change) {
    if (change.id != 0) job_.record.next_table_id = change.id;
    if (change.table && holder_of(change.table->name) == nullptr) {
      Result<std::vector<Placement>> placed = place_tables(job_, {*change.table}, {});
      if (!placed && placed.error().fault == Fault::usage) placed.error().fault = Fault::unsafe;
      if (!placed) return within("a new table cannot join the job", placed.error());
      created_.append_range(*placed);
    } else {
      job_.wants_copy = true;
    }
    job_.record.next_table_id = std::max(job_.record.next_table_id, change.id + 1);
    return {};
  }

  // With all that is not the table's own taken, but for the names that this change frees.
  Result<TableNames> names_for(const TableState& table) const {
    TableNames names(job_.target.dialect(), job_.settings.home_schema, job_.record.schema_names);
    for (const auto& [id, other] : job_.state.tables) {
      if (id == table.id()) continue;
      Table taken{.name = other.plan.target.name,
                  .key = other.plan.target.key,
                  .indexes = other.plan.target.indexes};
      if (takes_part(other)) taken.name.name.clear();
      names.reserve(taken);
    }
    for (const ExistingIndex& index : TRY(job_.target.indexes()))
      if (index.table != table.plan.target.name) names.reserve_index(index.table, index.name);
    return names;
  }

  bool is_possible(const Alteration& alteration) const {
    const Capabilities target = job_.target.capabilities();
    return alteration.before == alteration.after ||
           (target.edits_tables && job_.target.can_alter(alteration) &&
            (target.renames_tables || alteration.before.name == alteration.after.name));
  }

  Result<void> decide_on_revision(TableState& state, const TableChange& change, const Table& now) {
    const TablePlan& old = state.plan;
    const Mapping mapping{job_.target.dialect(), job_.record.rules, job_.record.types};
    const TableState* const namesake = holder_of(now.name);
    if (namesake != nullptr && !takes_part(*namesake)) {
      outdated_.emplace(state.id(), "it has taken the name of a table that is being copied");
      return {};
    }
    if (on_ddl_ == OnDdl::ignore) {
      revised_.push_back({&state, TRY(plan_ignoring(old, now, mapping)), {}, false});
      return {};
    }
    TablePlan plan = TRY(plan_again(old, now, mapping, TRY(names_for(state))));
    std::optional<Alteration> alteration =
        alteration_between(state, plan, change.fills, job_.target.dialect());
    const bool is_blocked =
        namesake != nullptr && namesake != &state && namesake->plan.origin != Origin::created;
    if (!alteration || is_blocked || !is_possible(*alteration)) {
      outdated_.emplace(state.id(), "the target cannot make its change in place");
      return {};
    }
    const bool is_freed = namesake != nullptr && namesake->plan.target.name == plan.target.name;
    if (plan.target.name != old.target.name && !is_freed && TRY(job_.target.inspect(plan.target)))
      return fail(Fault::unsafe, "the target already has a table {}", plan.target.name.text());
    revised_.push_back(
        {&state, std::move(plan), *std::move(alteration), change.rows == Rows::none});
    return {};
  }

  // A table that we have not created is only emptied.
  Result<void> drop(const TableState& table) {
    const TablePlan& plan = table.plan;
    if (on_ddl_ != OnDdl::ignore)
      TRY(writer_.evolve(plan.target,
                         plan.origin == Origin::created ? SchemaStep::drop : SchemaStep::truncate));
    job_.progress.inform(plan.source.name.text() + " is gone, and leaves the job");
    roster_.remove(table.id());
    return {};
  }

  Table set_aside(Table table) const {
    table.name.name = spare_name(job_, table.id);
    return table;
  }

  // Emptying a table needs none, as it can be done again.
  Intents intents() const {
    Intents all;
    for (const TableState* const table : dropped_)
      if (on_ddl_ != OnDdl::ignore && table->plan.origin == Origin::created) all[table->id()] = {};
    for (const Revised& table : revised_) {
      const auto& [before, after, fills, converted] = table.alteration;
      if (before == after) continue;
      std::vector<Table>& made = all[table.state->id()].made;
      if (before.name != after.name && table.plan.origin == Origin::created)
        made = {set_aside(before), after};
    }
    for (const Placement& placement : created_) {
      const TablePlan& plan = placement.plan;
      if (plan.origin == Origin::created) all[plan.source.id] = {{plan.target}, true};
    }
    return all;
  }

  Result<void> announce_changes() {
    const Intents all = job_.target.capabilities().commits_schema ? Intents() : intents();
    for (const auto& [id, intent] : all) roster_.fulfil_intent(id);
    return all.empty() ? Result<void>() : announce(job_, writer_, all);
  }

  // So that tables can swap names.
  Result<void> move_aside() {
    for (Revised& table : revised_) {
      Table& before = table.alteration.before;
      if (revised_.size() == 1 || before.name == table.alteration.after.name) continue;
      Table aside = set_aside(before);
      TRY(writer_.alter({before, aside}));
      before = std::move(aside);
    }
    return {};
  }

  Result<void> revise(Revised& table) {
    const Alteration& alteration = table.alteration;
    if (table.is_emptied) TRY(writer_.evolve(alteration.before, SchemaStep::truncate));
    const Result<void> altered =
        alteration.before != alteration.after ? writer_.alter(alteration) : Result<void>();
    if (!altered) return cannot_follow(*table.state, altered.error());
    table.state->plan = std::move(table.plan);
    return roster_.enrol(*table.state);
  }

  Result<void> create(const Placement& placement, const Position& start) {
    const TablePlan& plan = placement.plan;
    if (placement.clearing.truncates) TRY(writer_.evolve(plan.target, SchemaStep::truncate));
    for (const SchemaStep step : steps_to_create)
      if (plan.origin == Origin::created) TRY(writer_.evolve(plan.target, step));
    job_.progress.inform(plan.source.name.text() + " is new, and joins the job");
    return roster_.enrol(job_.state.tables[plan.source.id] = {plan, in_step_from(start)});
  }

  Job& job_;
  const SchemaChange& change_;
  Roster& roster_;
  Writer& writer_;
  OnDdl on_ddl_;
  std::vector<const TableState*> dropped_;
  std::vector<Revised> revised_;
  std::vector<Placement> created_;
  std::map<TableId, std::string> outdated_;  // With the reason.
};

}  // namespace

Result<void> reshape(Job& job, const SchemaChange& change, const Position& start, Roster& roster,
                     Writer& writer) {
  Reshaping reshaping(job, change, roster, writer);
  TRY(reshaping.decide());
  return reshaping.carry_out(start);
}

}  // namespace rowferry
