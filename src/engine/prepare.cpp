#include "engine/prepare.h"

#include <xxhash.h>

#include <ranges>

#include "engine/choice.h"
#include "engine/failover.h"
#include "engine/flowing.h"
#include "engine/follow/holding.h"
#include "engine/intents.h"
#include "engine/placement.h"
#include "engine/shards/gathering.h"
#include "engine/workers.h"
#include "model/random_name.h"

namespace rowferry {
namespace {

Failure has_no_log() {
  return fail(Fault::usage,
              "this source has no log to follow, so it cannot be kept in step by `sync`")
      .hint("use `rowferry copy`; following its writes takes the dual-write `rowferry proxy`");
}

std::uint64_t digest_of(const StoredState& stored) {
  std::uint64_t digest = 0;
  for (const auto& [key, value] : stored)
    for (const std::string* const text : {&key, &value})
      digest = XXH3_64bits_withSeed(text->data(), text->size(), digest);
  return digest;
}

// Returns the digest of its text, which is too large to keep.
Result<std::uint64_t> read_state(Job& job) {
  job.state = {};
  const StoredState stored = TRY(job.target.state());
  job.state = TRY(JobState::from(stored));
  return digest_of(stored);
}

class Preparation {
 public:
  explicit Preparation(Job& job) : job_(job), settings_(job.settings) {}

  // Changes nothing.
  Result<void> decide() {
    job_.held.reset();
    if (job_.state.cutover) return job_is_cut_over(settings_.job_name);
    if (job_.state.pairing) return job_is_two_way(settings_.job_name);
    job_.record = settings_.applied_to(job_.state.job.value_or(JobRecord{random_name(8)}));
    selection_ = TRY(selection_for_run(settings_, job_.state));
    // The position comes first, so that any schema change the catalog misses is in the log after
    // it.
    TRY(log_is_optional(find_start()));
    TRY(job_.source.filter_rows(settings_.filter));
    catalog_ = TRY(list_tables());
    TRY(log_is_optional(check_log_settings()));
    TRY(fail_over(job_, selection_));
    TRY(find_start_of_fresh_tables());
    std::vector<Table> fresh = sort_tables();
    if (!job_.state.tables.empty())
      TRY(check_same_source(job_.state, job_.source, settings_.job_name));
    TRY(check_resumed_tables());
    TRY(check_same_filter());
    first_fresh_id_ = job_.record.next_table_id;
    placements_ = TRY(place_tables(job_, std::move(fresh), replaced_));
    return {};
  }

  Result<void> carry_out(Writer& writer, const std::stop_token& stop) {
    StateUpdate update = std::move(first_update_);
    TRY(record_job(update));
    is_announced_ = TRY(announce_placements(writer, update));
    for (const TablePlan& plan : gone_) {
      TRY(drop_table(plan, writer));
      erase_table(plan.source.id, update);
    }
    const TableProgress start{.replay_from = fresh_start_};
    for (auto& [plan, clearing] : std::exchange(placements_, {})) {
      const TableId id = clearings_.emplace_back(plan.source.id, std::move(clearing)).first;
      job_.state.tables[id] = {std::move(plan), start};
    }
    TRY(activate_tables(update));
    TRY(make_rooms(0, writer, std::move(update)));
    if (clearings_.size() <= tables_per_commit) return {};
    std::atomic<std::size_t> taken = 0;
    return run_workers(count_builders(), stop,
                       [&](std::size_t number, const std::stop_token& own) -> Result<void> {
                         const std::unique_ptr<Writer> other =
                             number > 0 ? TRY(job_.target.writer(own)) : nullptr;
                         for (std::size_t first = taken += tables_per_commit;
                              first < clearings_.size() && !own.stop_requested();
                              first = taken += tables_per_commit)
                           TRY(make_rooms(first, other ? *other : writer, {}));
                         return {};
                       });
  }

 private:
  // Only new tables cannot get in each other's way.
  std::size_t count_builders() const {
    constexpr std::size_t most = 4;
    const Capabilities can = job_.target.capabilities();
    const bool are_new =
        std::ranges::none_of(clearings_ | std::views::values,
                             [](const Clearing& each) { return each.replaces || each.truncates; });
    return are_new && can.commits_schema && can.parallel_writers
               ? std::min<std::size_t>(settings_.workers, most)
               : 1;
  }

  // For as many placements as one commit takes.
  Result<void> make_rooms(std::size_t first, Writer& writer, StateUpdate update) const {
    for (const auto& [id, clearing] :
         clearings_ | std::views::drop(first) | std::views::take(tables_per_commit)) {
      TableState& table = job_.state.tables.at(id);
      TRY(make_room(table, clearing, writer, update));
      if (is_announced_) erase_intent(table.id(), update);
      if (job_.skips_copy) store(table.id(), table.chunks[0], update);  // One that spans it all.
    }
    return job_.commit(writer, "plan", std::move(update));
  }

  Result<bool> announce_placements(Writer& writer, StateUpdate& update) {
    if (job_.target.capabilities().commits_schema || placements_.empty()) return false;
    // A table must not count as copied after it is emptied.
    for (const auto& [name, old] : replaced_)
      store(old.source.id, TableProgress{Phase::outdated}, update);
    Intents intents;
    for (const Placement& placement : placements_) {
      const TablePlan& plan = placement.plan;
      if (plan.origin == Origin::created) intents[plan.source.id].made = {plan.being_filled()};
    }
    TRY(announce(job_, writer, intents, std::exchange(update, {})));
    return true;
  }

  // A sync goes on even if the source has dropped all of its tables, as the log will tell it so.
  Result<Catalog> list_tables() {
    if (!job_.is_first_round) return job_.source.catalog(selection_);
    Result<Catalog> chosen = read_chosen_tables(job_.source, selection_, settings_, job_.progress);
    const bool resumes =
        job_.mode == Mode::sync && job_.state.job && job_.state.job->selection == selection_;
    return !chosen && chosen.error().fault == Fault::usage && resumes
               ? job_.source.catalog(selection_)
               : chosen;
  }

  Result<void> find_start_of_fresh_tables() {
    if (job_.log == nullptr) return {};
    job_.listed_at = TRY(job_.log->head());
    job_.skips_copy = settings_.skips_copy && !job_.state.job;
    fresh_start_ = job_.skips_copy && settings_.start.is_given()
                       ? TRY(job_.log->locate(settings_.start))
                       : job_.began_at;
    return {};
  }

  Result<void> find_start() {
    job_.log = TRY(job_.source.log());
    if (job_.log == nullptr) return job_.mode == Mode::sync ? has_no_log() : Result<void>();
    if (settings_.needs_portable_positions) TRY(job_.log->check_portable());
    job_.began_at = TRY(job_.log->mark());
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
    const TableName& name = table.plan.source.name;
    if (any_matches(settings_.recopy, name) || table.progress.phase == Phase::outdated) return true;
    if (job_.mode == Mode::copy) return false;
    const bool was_altered = table.progress.phase == Phase::copying && !check_unchanged(table) &&
                             job_.record.on_ddl != OnDdl::stop;
    if (table.progress.replay_from && !was_altered) return false;
    job_.progress.inform(fmt::format("{} will be copied again: {}", name.text(),
                                     was_altered ? "it was changed while it was copied"
                                                 : "it was copied without a log position"));
    return true;
  }

  // A table that the job would have taken, had it been there, is new or renamed since then.
  bool will_come_by_log(const TableName& name) const {
    return job_.mode == Mode::sync && !job_.copies_newcomers &&
           !any_matches(settings_.recopy, name) && job_.state.job &&
           job_.state.job->selection.chooses(name);
  }

  // Returns those that start from their first row, and takes their old selves out of the state.
  std::vector<Table> sort_tables() {
    for (const CatalogEntry& entry : catalog_.entries) listed_[entry.table.name] = &entry;
    std::set<TableName> resumed;
    bool is_past_copy = false;
    std::erase_if(job_.state.tables, [&](const auto& entry) {
      const TableState& table = entry.second;
      const TableName& name = table.plan.source.name;
      const bool is_chosen = selection_.chooses(name);
      if (is_chosen ? must_copy_again(table) : any_matches(settings_.recopy, name)) {
        listed_.contains(name) ? void(replaced_[name] = table.plan) : leave(table.plan);
        return true;
      }
      resumed.insert(name);
      is_past_copy |= is_chosen && table.progress.phase != Phase::copying;
      return false;
    });
    std::vector<Table> fresh;
    for (CatalogEntry& entry : catalog_.entries) {
      const TableName name = entry.table.name;
      if (replaced_.contains(name) ||
          (!resumed.contains(name) && !(is_past_copy && will_come_by_log(name))))
        fresh.push_back(std::exchange(entry.table, {.name = name}));
    }
    return fresh;
  }

  // One that should start over, but is gone or not chosen. If the user has named it, its rows stay.
  void leave(const TablePlan& plan) {
    const TableName& name = plan.source.name;
    const bool stays = any_matches(settings_.recopy, name);
    if (stays && !plan.shadow.empty())
      gone_.push_back({.source = plan.source, .target = plan.being_filled()});
    stays ? erase_table(plan.source.id, first_update_) : gone_.push_back(plan);
    stays ? job_.progress.warn(name.text() + " is not among the chosen tables, and leaves the job")
          : job_.progress.inform(name.text() + " is gone, and leaves the job");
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
    // Past its copy, a table's definition may have come from the log, which spells it otherwise.
    const Table& listed = now->second->table;
    if (table.progress.phase != Phase::copying ? same_shape(listed, planned)
                                               : is_as_begun(planned, listed))
      return {};
    return fail(Fault::unsafe, "{} has been altered since its copy began", planned.name.text())
        .hint("copy it again with --recopy {}", planned.name.text());
  }

  // The job's position is about to stand for another set of tables, so each takes its own.
  void move_positions_to_tables() {
    for (auto& [id, table] : job_.state.tables) {
      const TableName& name = table.plan.source.name;
      table.progress.replay_from = resume_position(table.progress, job_.state.stream, *job_.log);
      if (std::exchange(table.progress.follows_job, false) && !selection_.chooses(name))
        job_.progress.warn(name.text() +
                           " is no longer chosen, and stays as it is until it is again");
      store(id, table.progress, first_update_);
    }
    job_.state.stream.position.reset();
    store(job_.state.stream, first_update_);
  }

  Result<void> record_job(StateUpdate& update) {
    JobRecord& record = job_.record;
    record.source = job_.source.identity();
    record.selection = remembered_selection(record.selection, selection_, catalog_, job_.progress);
    record.left_behind = catalog_.left_behind;
    record.filter = settings_.filter;
    job_.state.job = record;
    store(record, update);
    if (!job_.may_reject()) return {};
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

  Result<void> activate_tables(StateUpdate& update) {
    std::vector<const TableState*> chosen;
    for (const TableState& table : resumed_tables()) chosen.push_back(&table);
    const bool copies = std::ranges::any_of(
        chosen, [](const TableState* table) { return table->progress.phase == Phase::copying; });
    const bool overlaps =
        job_.mode == Mode::sync && copies && job_.target.capabilities().parallel_writers;
    const std::set<TableId> flowing = overlaps ? tables_that_can_flow(chosen) : std::set<TableId>();
    job_.selection = selection_;
    job_.listed = std::ranges::to<std::vector>(listed_ | std::views::keys);
    for (TableState& table : resumed_tables()) {
      const bool flows = flowing.contains(table.id());
      if (job_.mode == Mode::sync) table.progress.follows_job = flows || flowing.empty();
      if (job_.mode == Mode::sync && table.id() < first_fresh_id_)
        store(table.id(), table.progress, update);
      ActiveTable& active =
          (flows ? job_.flowing : job_.tables)
              .emplace_back(table, TRY(TableFit::of(table.plan, job_.target.dialect())));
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
  std::vector<TablePlan> gone_;
  TableId first_fresh_id_ = 0;
  std::optional<Position> fresh_start_;
  std::vector<Placement> placements_;
  std::vector<std::pair<TableId, Clearing>> clearings_;  // Once their plans are in the state.
  bool is_announced_ = false;
  StateUpdate first_update_;
};

}  // namespace

Result<void> prepare(Job& job, const Connectors& connect, const std::stop_token& stop) {
  if (job.mode == Mode::sync && !job.target.capabilities().changes_rows) {
    return fail(Fault::usage, "rows cannot be changed in this target, so it cannot be kept in step")
        .hint("use `rowferry copy`, or a target that takes changes");
  }
  for (;;) {
    const std::uint64_t read = TRY(read_state(job));
    if (job.state.sharding && !job.is_shard) {
      TRY(gather_shards(job, connect, stop));
      continue;
    }
    if (TRY(settle_intents(job, stop))) continue;
    Preparation preparation(job);
    TRY(preparation.decide());
    TRY(job.target.claim());
    // A process that has just died may have had a last commit under way.
    if (StoredState settled = TRY(job.target.state()); digest_of(settled) == read) {
      job.progress.found(std::move(settled));
    } else {
      continue;
    }
    return preparation.carry_out(*TRY(job.target.writer(stop)), stop);
  }
}

std::optional<Position> resume_position(const TableProgress& table, const StreamProgress& stream,
                                        const Log& log) {
  const bool job_is_ahead = table.follows_job && table.replay_from && stream.position &&
                            log.covers(*stream.position, *table.replay_from);
  return job_is_ahead ? stream.position : table.replay_from;
}

}  // namespace rowferry
