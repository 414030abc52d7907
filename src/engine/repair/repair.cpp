#include "engine/repair/repair.h"

#include "engine/failover.h"
#include "engine/loan.h"
#include "engine/mirror/mirrored_table.h"
#include "engine/repair/idle_table.h"
#include "engine/verify/digests.h"

namespace rowferry {
namespace {

constexpr int most_writings = 3;

struct Mending {
  Compared compared;      // With the differences of the first comparison, and the rest of the last.
  bool is_equal = false;  // But for rejected rows, and the user's own.
};

using Writing = std::function<Result<void>(Corrections&, const Compared&)>;

Result<Mending> mend(Sitting& sitting, const TableToCompare& table, const Writing& write) {
  const Verification& run = sitting.verification;
  std::uint64_t found = 0;
  for (int writings = 0;; ++writings) {
    Corrections corrections(table, run);
    Compared compared = TRY(sitting.compare(table, [&](const Difference& difference) {
      if (writings == 0) run.sink(difference);
      corrections.add(difference);
    }));
    TableVerdict& verdict = compared.verdict;
    const std::uint64_t left = verdict.differences;
    if (writings == 0) found = left;
    if (!corrections.empty() && !corrections.has_unfit() && !compared.was_altered &&
        writings < most_writings) {
      TRY(write(corrections, compared));
      continue;
    }
    if (corrections.has_unfit()) {
      run.progress.warn(verdict.name +
                        " is left as it is: give its bad values a rule, or let a sync reject them");
    }
    verdict.differences = std::max(found, left);
    verdict.repaired = compared.was_altered ? 0 : verdict.differences - left;
    const bool is_equal =
        left == corrections.foreign() && verdict.unsettled == 0 && !compared.was_altered;
    return Mending{std::move(compared), is_equal};
  }
}

// A key that has been written since it was read is the sync's to put right. The others are as they
// were read, wherever the sync has stopped. Without a key, a difference outlasts any change.
Result<void> write_on_loan(Target& target, const Sitting& sitting, Log& log, const TablePlan& plan,
                           const Window& read, Corrections& corrections) {
  const std::optional<Position> stopped_at = TRY(Standing(log, target).of(plan));
  if (!stopped_at || !log.covers(*stopped_at, read.high)) return {};
  // Two keys may share a bit. The one that is passed over for that is found again.
  std::vector<bool> is_written(sitting.verification.settings.memory_share() * 8);
  RowHasher hasher(plan, is_written.size());
  const auto bit_of = [&](Row row) { return is_written[hasher.hash_key(row) % is_written.size()]; };
  const auto note = [&](const Batch& changes) {
    for (const Row row : changes) bit_of(row) = !plan.target.is_keyless();
    return Result<void>();
  };
  const TableFit fit = TRY(TableFit::of(plan, target.dialect()));
  if (TRY(read_logged_rows(log, plan, fit, {read.low, *stopped_at}, sitting.stop, note)) !=
      Clarity::clear)
    return {};
  return corrections.apply(*TRY(target.writer(sitting.stop)),
                           [&](Row row) -> bool { return bit_of(row); });
}

Result<Compared> repair_beside_sync(const Connectors& connect, Sitting& sitting,
                                    const TableToCompare& table) {
  const Settings& settings = sitting.verification.settings;
  const auto write = [&](Corrections& corrections, const Compared& compared) -> Result<void> {
    if (!sitting.standing || !compared.window) return {};
    const Standing& standing = *sitting.standing;
    const Window& read = *compared.window;
    if (!TRY(standing.wait_for(read.high, settings, sitting.stop))) return {};
    return with_job(connect, settings, sitting.stop, [&](Target& target) {
      return write_on_loan(target, sitting, standing.log(), table.plan, read, corrections);
    });
  };
  return TRY(mend(sitting, table, write)).compared;
}

Result<Compared> repair_alone(Sitting& sitting, TableToCompare& table, const JobState& state) {
  const TableId id = table.plan.source.id;
  if (!table.in_job || table.in_job->progress.phase == Phase::copying ||
      !table.plan.shadow.empty() || state.intents.contains(id)) {
    sitting.verification.progress.warn(table.plan.source.name.text() +
                                       " is left as it is: let the job finish copying it");
    return sitting.compare(table, sitting.verification.sink);
  }
  // Without a proxy, a merged table's newer cells are the user's too.
  if (can_mirror(sitting, table) && table.in_job->rejected() == 0 &&
      (!sitting.proxies.all.empty() || !sitting.holds_others_rows(table)))
    return compare_by_mirror(sitting, table, true);
  IdleTable idle = TRY(IdleTable::open(sitting, table, state));
  Mending mending = TRY(mend(sitting, table, [&](Corrections& corrections, const Compared&) {
    return idle.write(corrections);
  }));
  if (mending.is_equal && table.retyped.empty()) TRY(idle.close(mending.compared));
  return std::move(mending.compared);
}

Result<void> check_repairable(const Source& source, Target& target, const Settings& settings) {
  if (!target.capabilities().changes_rows)
    return fail(Fault::usage, "rows cannot be changed in this target").hint("use --recopy");
  const JobState state = TRY(JobState::read(target));
  if (state.cutover) return job_is_cut_over(settings.job_name);
  if (state.pairing) {
    return job_is_two_way(settings.job_name)
        .hint("a repair could undo them; write the right row on one side, under --on-conflict");
  }
  if (state.job) return check_same_source(state, source, settings.job_name);
  return fail(Fault::unsafe, "the target has no job '{}', so its rows are not ours to change",
              settings.job_name)
      .hint("give the job's --name, or take the tables over with `copy --if-exists merge`");
}

}  // namespace

Result<std::vector<TableVerdict>> repair_database(const Connectors& connect,
                                                  const Verification& verification,
                                                  const std::stop_token& stop) {
  Tally tally;
  const auto attempt = [&](Source& source, Target& target, bool& made_progress) -> Result<void> {
    TRY(check_repairable(source, target, verification.settings));
    Sitting sitting(source, target, verification, stop);
    TRY(sitting.look_for_sync());
    if (sitting.is_live()) {
      const auto repair = [&](const TableToCompare& table, const JobState& /*state*/) {
        return repair_beside_sync(connect, sitting, table);
      };
      return tally.go_through(sitting, repair, made_progress);
    }
    TRY(sitting.look_for_proxies(connect));
    TRY(sitting.proxies.check_origin_is_whole());
    TRY(lock_and_claim(target));
    // The position comes before the catalog, as for a copy.
    if (sitting.log != nullptr) sitting.standing.emplace(*sitting.log, TRY(sitting.log->mark()));
    return tally.go_through(sitting, std::bind_front(repair_alone, std::ref(sitting)),
                            made_progress);
  };
  return tally.end(
      with_retries(connect, verification.settings, verification.progress, stop, attempt));
}

}  // namespace rowferry
