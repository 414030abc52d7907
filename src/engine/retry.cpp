#include "engine/retry.h"

#include "engine/workers.h"
#include "model/pause.h"

namespace rowferry {

Result<void> keep_trying(const Settings& settings, Progress& progress, const std::stop_token& stop,
                         const std::function<Result<void>(Trial&)>& attempt) {
  Trial trial;
  for (unsigned failures = 0; !stop.stop_requested();) {
    const Result<void> outcome = attempt(trial);
    if (!outcome && stop.stop_requested()) break;
    if (outcome || outcome.error().fault != Fault::unreachable || !trial.may_repeat) return outcome;
    if (std::exchange(trial.made_progress, false)) failures = 0;
    if (failures == settings.retries) {
      return within(fmt::format("gave up after {} retries", failures), outcome.error())
          .hint("run the same command again to resume; --retries and --retry-interval wait longer");
    }
    const std::chrono::milliseconds length =
        settings.retry_interval * (1 << std::min(failures++, 5U));
    progress.stage = Stage::preparing;
    ++progress.retries;
    progress.warn(fmt::format("{}; retry {} of {} in {:g} s", outcome.error().message, failures,
                              settings.retries, double(length.count()) / 1000));
    pause_for(length, stop);
  }
  return interrupted();
}

Result<void> with_retries(const Connectors& connect, const Settings& settings, Progress& progress,
                          const std::stop_token& stop, const Attempt& attempt) {
  return keep_trying(settings, progress, stop, [&](Trial& trial) -> Result<void> {
    const std::unique_ptr<Source> source = TRY(connect.source());
    const std::unique_ptr<Target> target = TRY(connect.target());
    trial.may_repeat = true;
    return attempt(*source, *target, trial.made_progress);
  });
}

}  // namespace rowferry
