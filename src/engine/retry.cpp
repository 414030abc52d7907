#include "engine/retry.h"

#include <condition_variable>

#include "engine/workers.h"

namespace rowferry {
namespace {

void pause(std::chrono::milliseconds length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, length, [] { return false; });
}

}  // namespace

Result<void> with_retries(const Connectors& connect, const Settings& settings, Progress& progress,
                          const std::stop_token& stop, const Attempt& attempt) {
  bool has_connected = false;
  const auto connect_and_try = [&](bool& made_progress) -> Result<void> {
    const std::unique_ptr<Source> source = TRY(connect.source());
    const std::unique_ptr<Target> target = TRY(connect.target());
    has_connected = true;
    return attempt(*source, *target, made_progress);
  };
  for (unsigned failures = 0; !stop.stop_requested();) {
    bool made_progress = false;
    const Result<void> outcome = connect_and_try(made_progress);
    if (!outcome && stop.stop_requested()) break;
    if (outcome || outcome.error().fault != Fault::unreachable || !has_connected) return outcome;
    if (made_progress) failures = 0;
    if (failures == settings.retries) {
      return within(fmt::format("gave up after {} retries", failures), outcome.error())
          .hint("run the same command again to resume; --retries and --retry-interval wait longer");
    }
    const std::chrono::milliseconds length =
        settings.retry_interval * (1 << std::min(failures++, 5U));
    progress.stage = Stage::preparing;
    progress.warn(fmt::format("{}; retry {} of {} in {:g} s", outcome.error().message, failures,
                              settings.retries, double(length.count()) / 1000));
    pause(length, stop);
  }
  return interrupted();
}

}  // namespace rowferry
