#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <stop_token>

#include "engine/progress.h"
#include "engine/settings.h"

namespace rowferry {

// Holds the threads that scan a source to the user's limits, together. Idle time earns no burst.
class Pace {
 public:
  Pace(const Limits& limits, Source& source, Progress& progress)
      : limits_(limits), source_(source), progress_(progress) {}

  // Waits while the source is overloaded or a replica lags. Only between chunks: a scan that stood
  // still would hold a snapshot, and count as one of the server's busy threads.
  Result<void> before_chunk(const std::stop_token& stop);
  Result<void> after_reading(const Batch& rows, const std::stop_token& stop);

 private:
  using Clock = std::chrono::steady_clock;

  // Empty if there is none.
  Result<std::string> reason_to_pause();

  const Limits& limits_;
  Source& source_;
  Progress& progress_;
  std::mutex rate_mutex_;
  Clock::time_point paid_until_ = Clock::now();
  std::mutex pause_mutex_;  // Held throughout a pause, which so holds up the other threads.
  Clock::time_point looked_at_;
};

}  // namespace rowferry
