#include "engine/loan.h"

#include "engine/workers.h"
#include "model/pause.h"
#include "model/random_name.h"
#include "state/notices.h"

namespace rowferry {
namespace {

// A cutover's pause includes this. A look is one small query in a SQL database, and more elsewhere.
constexpr std::chrono::milliseconds between_looks{1000};
constexpr std::chrono::milliseconds between_quick_looks{50};
// How long a job that was asked for may lie free, before its borrower counts as dead.
constexpr std::chrono::seconds patience_with_borrower{15};
constexpr std::int64_t seconds_that_a_request_lasts = 600;

Result<void> lock_within(Target& target, std::chrono::milliseconds patience,
                         const std::stop_token& stop) {
  for (const auto deadline = std::chrono::steady_clock::now() + patience;;) {
    Result<void> locked = target.lock();
    if (locked || locked.error().fault != Fault::unsafe) return locked;
    if (stop.stop_requested()) return interrupted();
    if (std::chrono::steady_clock::now() > deadline) return locked;
  }
}

Result<bool> is_job_over(Target& target) {
  const JobState state = TRY(JobState::read(target));
  return !state.job || state.cutover;
}

// Waits for the sync to have the job again, so that what follows does not take it for ended.
Result<void> give_back(const Connectors& connect, const std::stop_token& stop) {
  TRY(connect.post(Notices::of_request(""), stop));
  const std::unique_ptr<Target> target = TRY(connect.target());
  if (TRY(is_job_over(*target))) return {};
  const auto deadline = std::chrono::steady_clock::now() + patience_with_borrower;
  while (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline &&
         !TRY(target->is_locked_by_another()))
    pause_for(between_quick_looks, stop);
  return {};
}

class Lender {
 public:
  Lender(const Connectors& connect, const Settings& settings)
      : connect_(connect), settings_(settings) {}

  bool is_asked() const { return is_asked_; }

  // Fails when the job is asked for. The sync itself deals with a target that is out of reach.
  Result<void> watch(const std::stop_token& stop) {
    is_asked_ = false;
    while (!stop.stop_requested()) {
      pause_for(until_next_look(), stop);
      if (stop.stop_requested()) break;
      const Notices::Notice request = read().value_or(Notices()).request;
      if (request.text.empty() || request.text == served_ ||
          std::time(nullptr) - request.at > seconds_that_a_request_lasts)
        continue;
      served_ = request.text;
      is_asked_ = true;
      break;
    }
    return interrupted();
  }

  // False if the borrower has ended the job.
  Result<bool> wait_for_return(const std::stop_token& stop) {
    const std::unique_ptr<Target> target = TRY(connect_.target());
    for (auto seen = std::chrono::steady_clock::now(); !stop.stop_requested();) {
      const auto now = std::chrono::steady_clock::now();
      if (TRY(target->is_locked_by_another())) {
        seen = now;
      } else if (TRY(read()).request.text != served_ || now - seen > patience_with_borrower) {
        break;
      }
      pause_until(now + between_quick_looks, stop);
    }
    return !TRY(is_job_over(*target));
  }

 private:
  std::chrono::milliseconds until_next_look() const {
    if (!board_) return between_looks;
    const Capabilities can = board_->capabilities();
    if (can.is_metered)
      return std::max(between_looks, settings_.flush_interval.value_or(can.flush_interval));
    return can.atomicity == Atomicity::job ? 2 * between_quick_looks : between_looks;
  }

  Result<Notices> read() {
    if (!board_) board_ = TRY(connect_.noticeboard());
    const Result<StoredState> stored = board_->state();
    if (!stored) board_.reset();
    return stored.transform(Notices::from);
  }

  const Connectors& connect_;
  const Settings& settings_;
  std::unique_ptr<Target> board_;
  std::string served_;
  bool is_asked_ = false;
};

}  // namespace

Result<void> with_job(const Connectors& connect, const Settings& settings,
                      const std::stop_token& stop,
                      const std::function<Result<void>(Target&)>& work) {
  std::unique_ptr<Target> target = TRY(connect.target());
  const bool asks = TRY(target->is_locked_by_another());
  if (asks) TRY(connect.post(Notices::of_request(random_name(16)), stop));
  Result<void> done =
      lock_within(*target, asks ? settings.patience_with(target->capabilities()) : between_looks,
                  stop)
          .and_then([&] { return target->claim(); })
          .and_then([&] { return work(*target); });
  target.reset();
  // If this fails, the sync only waits a little longer.
  if (asks) std::ignore = give_back(connect, stop);
  return done;
}

Result<void> run_and_lend(const Connectors& connect, const Settings& settings, Progress& progress,
                          const std::stop_token& stop,
                          const std::function<Result<void>(const std::stop_token&)>& sync) {
  for (Lender lender(connect, settings);;) {
    Result<void> outcome = run_with_helper(stop, sync, std::bind_front(&Lender::watch, &lender));
    if (!lender.is_asked() || stop.stop_requested()) return outcome;
    progress.stage = Stage::preparing;
    progress.inform("pausing, as another rowferry command has asked for the job");
    if (lender.wait_for_return(stop).value_or(true)) continue;
    progress.inform("the job has been cut over, so the sync ends");
    return {};
  }
}

}  // namespace rowferry
