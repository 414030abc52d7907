#include "engine/pace.h"

#include <condition_variable>

#include "engine/workers.h"

namespace rowferry {

void pause_until(std::chrono::steady_clock::time_point end, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, end, [] { return false; });
}

Result<void> Pace::wait(std::uint64_t rows, const std::stop_token& stop) {
  if (rows_per_second_ == 0) return {};
  const std::chrono::microseconds cost(rows * 1'000'000 / rows_per_second_);
  std::unique_lock lock(mutex_);
  // The time that reading took counts towards its cost.
  const auto end = paid_until_ = std::max(paid_until_ + cost, std::chrono::steady_clock::now());
  lock.unlock();
  pause_until(end, stop);
  return stop.stop_requested() ? interrupted() : Result<void>();
}

}  // namespace rowferry
