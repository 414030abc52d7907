#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "model/log.h"

namespace rowferry {

// Carries events from the thread that reads the log to the one that applies them, capped in bytes.
class EventQueue {
 public:
  explicit EventQueue(std::size_t capacity) : capacity_(capacity) {}

  // Waits for room. What is pushed shows at the next commit, or sooner in a large transaction.
  Result<void> push(Event event, const std::stop_token& stop);
  // The applier gets this once it has taken everything that shows.
  void close(Error reason);

  // Waits for events, and takes all there are.
  Result<std::vector<Event>> take_all(const std::stop_token& stop);

 private:
  std::size_t capacity_;

  // The reader's own.
  std::vector<Event> unpublished_;
  std::size_t unpublished_bytes_ = 0;

  std::mutex mutex_;  // Guards what follows.
  std::condition_variable_any changed_;
  std::vector<Event> events_;
  std::size_t bytes_ = 0;
  std::optional<Error> closed_;
};

}  // namespace rowferry
