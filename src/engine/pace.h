#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <stop_token>

#include "model/error.h"

namespace rowferry {

// Returns early if a stop is requested.
void pause_until(std::chrono::steady_clock::time_point end, const std::stop_token& stop);

// Holds several threads together to so many rows a second. Idle time earns no burst.
class Pace {
 public:
  // 0 is no limit.
  explicit Pace(std::uint64_t rows_per_second) : rows_per_second_(rows_per_second) {}

  // After reading `rows` rows.
  Result<void> wait(std::uint64_t rows, const std::stop_token& stop);

 private:
  std::uint64_t rows_per_second_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point paid_until_ = std::chrono::steady_clock::now();
};

}  // namespace rowferry
