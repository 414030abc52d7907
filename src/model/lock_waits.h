#pragma once

#include <functional>
#include <string_view>

namespace rowferry {

// An optional interface of a Target, for one that can tell who holds a lock that it waits for.
class LockWaitReporter {
 public:
  virtual ~LockWaitReporter() = default;

  // From now on, a long wait is described to `report`, on another thread. Call it before any other
  // use of the target.
  virtual void report_lock_waits(std::function<void(std::string_view)> report) = 0;
};

}  // namespace rowferry
