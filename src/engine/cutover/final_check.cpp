#include "engine/cutover/final_check.h"

#include <thread>

#include "engine/cutover/recheck.h"
#include "engine/workers.h"
#include "model/pause.h"

namespace rowferry {
namespace {

constexpr std::chrono::hours age_of_a_recent_verify{24};

// Compares whole tables, over connections of its own, until their total time reaches a limit.
class TimedComparison {
 public:
  TimedComparison(const Sitting& outer, std::chrono::milliseconds limit)
      : outer_(outer),
        pass_on_(outer.stop, [this] { stop_.request_stop(); }),
        sitting_(outer.source, outer.target, outer.verification, stop_.get_token()),
        left_(limit) {
    sitting_.log = outer.log;
    sitting_.standing = outer.standing;
  }

  // None if the time ran out before the table's end, and before any difference was found.
  Result<std::optional<Compared>> compare(const TableToCompare& table) {
    using std::chrono::steady_clock;
    if (left_ <= steady_clock::duration() || stop_.stop_requested()) return std::nullopt;
    const auto deadline = steady_clock::now() + left_;
    const std::jthread timer([&](const std::stop_token& finished) {
      if (pause_until(deadline, finished)) stop_.request_stop();
    });
    TableVerdict so_far = blank_verdict(table);
    Result<Compared> compared = sitting_.compare(table, [&](const Difference& difference) {
      so_far.differences += difference.copies;
      outer_.verification.sink(difference);
    });
    left_ = deadline - steady_clock::now();
    if (compared || !stop_.stop_requested()) return compared;
    if (outer_.stop.stop_requested()) return interrupted();
    return so_far.differences > 0 ? std::optional(Compared{so_far}) : std::nullopt;
  }

 private:
  const Sitting& outer_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_;
  Sitting sitting_;
  std::chrono::steady_clock::duration left_;
};

Verdicts recent_verdicts(const Settings& settings, const JobRecord& job) {
  Verdicts equal = Bookmark::read(settings, job).equal;
  std::erase_if(equal, [now = std::time(nullptr)](const auto& each) {
    return std::chrono::seconds(now - each.second.read_at) > age_of_a_recent_verify;
  });
  return equal;
}

std::chrono::milliseconds time_to_read(const Verdicts& verdicts) {
  std::chrono::milliseconds total{0};
  for (const auto& [name, verdict] : verdicts)
    total += std::chrono::milliseconds(verdict.read_milliseconds);
  return total;
}

// Chooses, for each table, between reading all of it now and leaving it for the audit.
class TableCheck {
 public:
  TableCheck(Sitting& sitting, const JobState& state, std::chrono::milliseconds limit,
             FinalCheck& result)
      : sitting_(sitting),
        state_(state),
        verified_(recent_verdicts(sitting.verification.settings, state.job.value_or(JobRecord()))),
        is_expected_in_time_(time_to_read(verified_) <= limit),
        timed_(sitting, limit),
        result_(result) {}

  Result<Compared> compare(const TableToCompare& table) {
    const TableName& name = table.plan.source.name;
    // No verify finds a table with rejected rows equal.
    if (table.in_job && table.in_job->rejected() > 0)
      return sitting_.compare(table, sitting_.verification.sink);
    if (is_expected_in_time_ || !verified_.contains(name)) {
      if (std::optional<Compared> whole = TRY(timed_.compare(table))) return *std::move(whole);
    }
    if (!verified_.contains(name)) {
      result_.unverified = name;
      return fail(Fault::usage, "{} needs a verify", name.text());
    }
    if (!still_equal_) still_equal_ = TRY(recheck(sitting_, state_, verified_));
    if (!still_equal_->contains(name)) return sitting_.compare(table, sitting_.verification.sink);
    result_.left_for_audit.insert(name);
    return Compared{still_equal_->at(name)};
  }

 private:
  Sitting& sitting_;
  const JobState& state_;
  const Verdicts verified_;
  const bool is_expected_in_time_;
  TimedComparison timed_;
  std::optional<Verdicts> still_equal_;
  FinalCheck& result_;
};

}  // namespace

Result<FinalCheck> run_final_check(Sitting& sitting, const JobState& state,
                                   const CutoverSettings& choices) {
  FinalCheck result;
  std::optional<TableCheck> check;
  if (!choices.verifies_whole && sitting.log != nullptr && TRY(sitting.target.freeze(sitting.stop)))
    check.emplace(sitting, state, choices.verify_limit, result);
  const auto compare = [&](const TableToCompare& table, const JobState& /*state*/) {
    return check ? check->compare(table) : sitting.compare(table, sitting.verification.sink);
  };
  Tally tally(Bookmark(/*keeps_others=*/true));
  bool made_progress = false;
  Result<std::vector<TableVerdict>> verdicts =
      tally.end(tally.go_through(sitting, compare, made_progress));
  if (result.unverified) return result;
  if (!verdicts) return Failure(verdicts.error());
  result.verdicts = *std::move(verdicts);
  return result;
}

}  // namespace rowferry
