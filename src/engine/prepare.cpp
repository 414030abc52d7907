#include "engine/prepare.h"

#include <ranges>

#include "engine/choice.h"
#include "engine/holding.h"
#include "engine/placement.h"
#include "engine/random_name.h"

namespace rowferry {
namespace {

// Each table that is created takes locks, of which a transaction has only so many.
constexpr std::size_t tables_per_commit = 100;

Failure has_no_log() {
  return fail(Fault::usage,
              "this source has no log to follow, so it cannot be kept in step by `sync`")
      .hint(
          "use `rowferry copy`; following its writes takes the dual-write `rowferry proxy`, which "
          "this version lacks");
}

class Preparation {
 public:
  explicit Preparation(Job& job) : job_(job), settings_(job.settings) {}

  // Changes nothing.
  Result<void> decide(const StoredState& stored) {
    job_.held.reset();
    job_.state = TRY(JobState::from(stored));
    job_.record = settings_.applied_to(job_.state.job.value_or(JobRecord{random_name(8)}));
    selection_ = TRY(selection_for_run(settings_, job_.state));
    // The position comes first, so that any schema change the catalog misses is in the log after
    // it.
    TRY(log_is_optional(find_start()));
    TRY(job_.source.filter_rows(settings_.filter));
    catalog_ = TRY(read_chosen_tables(job_.source, selection_, settings_, job_.progress));
    TRY(log_is_optional(check_log_settings()));
    std::vector<Table> fresh = sort_tables();
    if (!job_.state.tables.empty())
      TRY(check_same_source(job_.state, job_.source, settings_.job_name));
    TRY(check_resumed_tables());
    TRY(check_same_filter());
    placements_ = TRY(place_tables(job_, std::move(fresh), replaced_));
    return {};
  }

  Result<void> carry_out(Writer& writer) {
    StateUpdate update = std::move(first_update_);
    TRY(record_job(update));
    if (!replaced_.empty() && job_.target.capabilities().atomicity == Atomicity::row) {
      // DDL takes effect at once there, and a table must not count as copied after it is emptied.
      for (const auto& [name, old] : replaced_) erase_table(old.source.id, update);
      TRY(job_.commit(writer, "plan", std::exchange(update, {})));
    }
    TableProgress start{.follows_job = job_.mode == Mode::sync};
    if (job_.log != nullptr) start.replay_from = job_.newcomers.after;
    std::size_t count = 0;
    for (Placement& placement : placements_) {
      TRY(make_room(placement, start, writer, update));
      job_.state.tables[placement.plan.source.id] = {placement.plan, start};
      if (++count % tables_per_commit == 0)
        TRY(job_.commit(writer, "plan", std::exchange(update, {})));
    }
    TRY(job_.commit(writer, "plan", std::move(update)));
    return activate_tables();
  }

 private:
  Result<void> find_start() {
    job_.log = TRY(job_.source.log());
    if (job_.log == nullptr) return job_.mode == Mode::sync ? has_no_log() : Result<void>();
    job_.newcomers = {selection_, TRY(job_.log->mark())};
    return {};
  }

  Result<void> check_log_settings() {
    std::vector<TableName> names;
    names.reserve(catalog_.entries.size());
    for (const CatalogEntry& entry : catalog_.entries) names.push_back(entry.table.name);
    return job_.log == nullptr ? Result<void>() : job_.log->check_settings(names);
  }

  // A copy notes its position only so that a sync can go on from it.
  Result<void> log_is_optional(Result<void> checked) {
    if (checked || job_.mode == Mode::sync || checked.error().fault == Fault::unreachable)
      return checked;
    job_.log = nullptr;
    job_.progress.inform("a later sync will have to copy again: " + checked.error().message);
    return {};
  }

  bool must_copy_again(const TableState& table) const {
    if (any_matches(settings_.recopy, table.plan.source.name)) return true;
    if (job_.mode == Mode::copy || table.progress.replay_from) return false;
    job_.progress.inform(table.plan.source.name.text() +
                         " was copied without a log position, so it is copied again");
    return true;
  }

  // Returns those that start from their first row, and takes their old selves out of the state.
  std::vector<Table> sort_tables() {
    std::map<TableName, TableId> known;
    for (const auto& [id, table] : job_.state.tables) known[table.plan.source.name] = id;
    std::vector<Table> fresh;
    for (const CatalogEntry& entry : catalog_.entries) {
      listed_[entry.table.name] = &entry;
      if (const auto found = known.find(entry.table.name); found != known.end()) {
        if (!must_copy_again(job_.state.tables.at(found->second))) continue;
        replaced_[entry.table.name] = job_.state.tables.extract(found->second).mapped().plan;
      }
      fresh.push_back(entry.table);
    }
    forget_unlisted_tables();
    return fresh;
  }

  // Those that should start over, but are gone or not chosen. Their rows stay in the target.
  void forget_unlisted_tables() {
    std::erase_if(job_.state.tables, [&](const auto& entry) {
      const TableName& name = entry.second.plan.source.name;
      if (!any_matches(settings_.recopy, name)) return false;
      erase_table(entry.first, first_update_);
      job_.progress.warn(name.text() + " is not among the chosen tables, and leaves the job");
      return true;
    });
  }

  auto resumed_tables() {
    return job_.state.tables | std::views::values |
           std::views::filter([this](const TableState& table) {
             return selection_.chooses(table.plan.source.name);
           });
  }

  Result<void> check_resumed_tables() {
    if (job_.log != nullptr) TRY(check_positions());
    for (TableState& table : resumed_tables()) {
      TRY(check_still_in_place(job_.target, table.plan));
      if (TRY(take_new_rules(job_, table))) store(table.plan, first_update_);
      // In a sync the log says when a table changed, and what came before is still applied.
      if (table.progress.phase == Phase::copying || job_.mode == Mode::copy)
        TRY(check_unchanged(table));
    }
    return {};
  }

  // Otherwise a table could count as copied with only some of its rows.
  Result<void> check_same_filter() const {
    if (job_.state.tables.empty() || job_.record.filter == settings_.filter) return {};
    return fail(Fault::usage,
                "the job '{}' was begun with another --token-range or other write times",
                settings_.job_name)
        .hint(
            "give the same ones, start over with --recopy '*', or add these rows as another job "
            "with --name and --if-exists merge");
  }

  Result<void> check_positions() {
    if (job_.mode == Mode::sync) move_positions_to_tables();
    std::vector<Subscription> positioned;
    for (const TableState& table : resumed_tables()) {
      if (const auto from = resume_position(table.progress, job_.state.stream, *job_.log))
        positioned.push_back({{table.id()}, *from});
    }
    if (positioned.empty()) return {};
    if (job_.mode == Mode::sync) TRY(reopen_held_log(job_, positioned));
    const Result<void> readable =
        job_.log->check_position(earliest(*job_.log, after_held_log(job_, positioned)));
    const bool tolerated =
        job_.mode == Mode::copy && !readable && readable.error().fault == Fault::expired;
    return tolerated ? Result<void>() : readable;
  }

  Result<void> check_unchanged(const TableState& table) const {
    const Table& planned = table.plan.source;
    const auto now = listed_.find(planned.name);
    if (now == listed_.end()) {
      return fail(Fault::unsafe, "the source no longer has {}", planned.name.text())
          .hint("leave it out with --exclude-tables {}", planned.name.text());
    }
    if (now->second->table.incarnation != planned.incarnation) {
      return fail(Fault::unsafe, "the source's {} is not the table that the job began to copy",
                  planned.name.text())
          .hint("use the right server, or copy it again with --recopy {}", planned.name.text());
    }
    if (now->second->table.columns == planned.columns && now->second->table.key == planned.key)
      return {};
    return fail(Fault::unsafe, "{} has been altered since its copy began", planned.name.text())
        .hint("copy it again with --recopy {}", planned.name.text());
  }

  // The job's position is about to stand for another set of tables, so each takes its own.
  void move_positions_to_tables() {
    for (auto& [id, table] : job_.state.tables) {
      const TableName& name = table.plan.source.name;
      table.progress.replay_from = resume_position(table.progress, job_.state.stream, *job_.log);
      if (std::exchange(table.progress.follows_job, selection_.chooses(name)) &&
          !selection_.chooses(name))
        job_.progress.warn(name.text() +
                           " is no longer chosen, and stays as it is until it is again");
      store(id, table.progress, first_update_);
    }
    job_.state.stream.position.reset();
    store(job_.state.stream, first_update_);
  }

  bool may_reject() const {
    const auto rejects = [](const ColumnEntry& column) {
      return column.rule.on_bad_value == BadValueRule{Treatment::reject};
    };
    return job_.record.on_bad_value == OnBadValue::reject ||
           std::ranges::any_of(job_.record.rules, [&](const TableEntry& entry) {
             return std::ranges::any_of(entry.columns, rejects);
           });
  }

  Result<void> record_job(StateUpdate& update) {
    JobRecord& record = job_.record;
    record.source = job_.source.identity();
    record.selection = remembered_selection(record.selection, selection_, catalog_, job_.progress);
    record.left_behind = catalog_.left_behind;
    record.filter = settings_.filter;
    job_.state.job = record;
    store(record, update);
    if (!may_reject()) return {};
    std::filesystem::path path = settings_.reject_file;
    const std::filesystem::path earlier = job_.state.rejects.path;
    std::error_code ignored;  // The job may have moved to another machine.
    if (path.empty() && std::filesystem::exists(earlier.parent_path(), ignored)) path = earlier;
    TRY(job_.rejects.open(path.empty() ? job_.local_file("rejects.jsonl") : path,
                          job_.state.rejects));
    job_.state.rejects = job_.rejects.record();
    store(job_.state.rejects, update);
    return {};
  }

  Result<void> activate_tables() {
    for (TableState& table : resumed_tables()) {
      ActiveTable& active =
          job_.tables.emplace_back(table, TRY(TableFit::of(table.plan, job_.target.dialect())));
      if (const auto entry = listed_.find(table.plan.source.name); entry != listed_.end()) {
        active.estimated_rows = entry->second->rows;
        active.estimated_bytes = entry->second->bytes;
      }
    }
    return {};
  }

  Job& job_;
  const Settings& settings_;
  Selection selection_;
  Catalog catalog_;
  std::map<TableName, const CatalogEntry*> listed_;
  std::map<TableName, TablePlan> replaced_;
  std::vector<Placement> placements_;
  StateUpdate first_update_;
};

}  // namespace

Result<void> prepare(Job& job, const std::stop_token& stop) {
  TRY(job.target.lock());
  for (StoredState stored = TRY(job.target.state());;) {
    Preparation preparation(job);
    TRY(preparation.decide(stored));
    TRY(job.target.claim());
    // A process that has just died may have had a last commit under way.
    if (StoredState settled = TRY(job.target.state()); settled != stored) {
      stored = std::move(settled);
      continue;
    }
    return preparation.carry_out(*TRY(job.target.writer(stop)));
  }
}

Result<void> check_same_source(const JobState& state, const Source& source,
                               std::string_view job_name) {
  if (!state.job || state.job->source == source.identity()) return {};
  return fail(Fault::unsafe,
              "the job '{}' belongs to another source: it was begun from {}, and the "
              "URL now leads to {}",
              job_name, state.job->source, source.identity())
      .hint("use the right server, or start over from this one with --recopy '*.*'");
}

std::optional<Position> resume_position(const TableProgress& table, const StreamProgress& stream,
                                        const Log& log) {
  const bool job_is_ahead = table.follows_job && table.replay_from && stream.position &&
                            log.covers(*stream.position, *table.replay_from);
  return job_is_ahead ? stream.position : table.replay_from;
}

}  // namespace rowferry
