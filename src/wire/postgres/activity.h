#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace rowferry::postgres {

struct TableLock {
  std::string table;  // Quoted, and with its schema.
  std::string mode;   // As pg_locks names it.

  bool operator==(const TableLock&) const = default;
};

// What a connection is doing, shared with a thread that watches it for lock waits.
class Activity {
 public:
  using Clock = std::chrono::steady_clock;

  // Marks the connection as waiting for the server, for as long as it lives.
  class Busy {
   public:
    explicit Busy(Activity& activity) : activity_(activity) { activity.since_ = Clock::now(); }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() { activity_.since_ = Clock::time_point::max(); }

   private:
    Activity& activity_;
  };

  Clock::duration busy_for() const {
    const Clock::time_point now = Clock::now();
    return now - std::min(now, since_.load());
  }

  void note_wait(const TableLock& lock) {
    const std::scoped_lock guard(mutex_);
    if (!std::ranges::contains(waits_, lock)) waits_.push_back(lock);
  }
  // The locks that it has been seen to wait for since the last call.
  std::vector<TableLock> take_waits() {
    const std::scoped_lock guard(mutex_);
    return std::exchange(waits_, {});
  }

  std::atomic<int> pid =
      0;  // Of the server process. Behind a pooler, each transaction has its own.
  std::atomic<bool> runs_ddl = false;

 private:
  std::atomic<Clock::time_point> since_ = Clock::time_point::max();
  std::mutex mutex_;
  std::vector<TableLock> waits_;  // Guarded by the mutex.
};

}  // namespace rowferry::postgres
