#include "engine/follow/roster.h"

namespace rowferry {

Roster::Roster(Job& job, const std::vector<ActiveTable>& tables) : job_(job) {
  for (const ActiveTable& table : tables) {
    tables_.emplace(table.state.id(), table);
    note(table.state.plan.source);
  }
}

const ActiveTable* Roster::find(TableId id) const {
  const auto found = tables_.find(id);
  return found == tables_.end() ? nullptr : &found->second;
}

Result<void> Roster::enrol(TableState& table) {
  tables_.erase(table.id());
  tables_.emplace(table.id(),
                  ActiveTable{table, TRY(TableFit::of(table.plan, job_.target.dialect()))});
  store(table.plan, update_);
  store(job_.record, update_);
  progressed_.insert(table.id());
  return {};
}

void Roster::remove(TableId id) {
  tables_.erase(id);
  progressed_.erase(id);
  job_.state.tables.erase(id);
  erase_table(id, update_);
}

Result<void> Roster::outdate(TableId id, std::string_view reason) {
  const ActiveTable* const table = find(id);
  if (table == nullptr) return {};
  const std::string name = table->state.plan.source.name.text();
  if (table->state.plan.origin == Origin::merged) {
    return fail(Fault::unsafe, "{} must be copied again, but its table has other rows too: {}",
                name, reason)
        .hint("run again with --recopy {} and --if-exists truncate", name);
  }
  job_.progress.inform(fmt::format("{} will be copied again: {}", name, reason));
  edit_progress(id).phase = Phase::outdated;
  tables_.erase(id);
  job_.wants_copy = true;
  return {};
}

TableProgress& Roster::edit_progress(TableId id) {
  progressed_.insert(id);
  return job_.state.tables.at(id).progress;
}

bool Roster::needs(const ActiveTable& table, const Position& end) const {
  return !job_.log->covers(table.state.progress.replay_from.value_or(Position()), end);
}

// A table without a key is copied as it was at one position.
bool Roster::is_of_mixed_age(const ActiveTable& table, const Position& end) const {
  const TableProgress& progress = table.state.progress;
  return progress.phase != Phase::in_step && !table.state.plan.source.is_keyless() &&
         job_.log->covers(progress.consistent_at.value_or(Position()), end);
}

void Roster::note(const Table& source) {
  links_[source.id] = {source.name, source.references};
  children_.clear();
}

const std::vector<Roster::Child>& Roster::children_of(TableId parent) {
  const auto [children, is_new] = children_.try_emplace(parent);
  if (!is_new) return children->second;
  const TableName& name = links_.at(parent).name;
  for (const auto& [id, links] : links_) {
    for (const Reference& each : links.references)
      if (each.acts() && each.parent == name) children->second.push_back({id, &each});
  }
  return children->second;
}

StateUpdate Roster::take_update() {
  for (const TableId id : std::exchange(progressed_, {}))
    store(id, job_.state.tables.at(id).progress, update_);
  return std::exchange(update_, {});
}

}  // namespace rowferry
