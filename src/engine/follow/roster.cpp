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

TableState* Roster::find_state(TableId id) const {
  return tables_.contains(id) || outdated_.contains(id) ? &job_.state.tables.at(id) : nullptr;
}

Result<void> Roster::enrol(TableState& table) {
  tables_.erase(table.id());
  if (!outdated_.contains(table.id())) {
    tables_.emplace(table.id(),
                    ActiveTable{table, TRY(TableFit::of(table.plan, job_.target.dialect()))});
  }
  store(table.plan, update_);
  progressed_.insert(table.id());
  return {};
}

void Roster::remove(TableId id) {
  tables_.erase(id);
  outdated_.erase(id);
  progressed_.erase(id);
  job_.state.tables.erase(id);
}

Result<const OtherJobs*> Roster::other_jobs(bool is_fresh) {
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::seconds lasts =
      std::max(std::chrono::seconds(1), job_.target.capabilities().flush_interval);
  if (is_fresh || !other_jobs_read_at_ || now - *other_jobs_read_at_ > lasts) {
    other_jobs_ = TRY(OtherJobs::read(job_.target, job_.settings.home_schema));
    other_jobs_read_at_ = now;
  }
  return &other_jobs_;
}

Result<void> Roster::check_can_resync(const TablePlan& plan, std::string_view reason) {
  const OtherJobs& others = *TRY(other_jobs(false));
  const std::string sharing = others.sharing(plan);
  if (sharing.empty() || others.can_tell_rows_apart(plan)) return {};
  return within(reason, cannot_tell_own_rows(plan, sharing).error());
}

Result<void> Roster::outdate(TableId id, std::string_view reason) {
  const ActiveTable* const table = find(id);
  if (table == nullptr) return {};
  const TablePlan& plan = table->state.plan;
  TRY(check_can_resync(plan, reason));
  job_.progress.inform(fmt::format("{} will be resynced: {}", plan.source.name.text(), reason));
  edit_progress(id).phase = Phase::outdated;
  tables_.erase(id);
  outdated_.insert(id);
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
