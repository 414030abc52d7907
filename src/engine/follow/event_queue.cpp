#include "engine/follow/event_queue.h"

#include "engine/workers.h"

namespace rowferry {

Result<void> EventQueue::push(Event event, const std::stop_token& stop) {
  constexpr std::size_t position_bytes = 64;
  const auto* const batch = std::get_if<Batch>(&event);
  const bool is_commit = std::holds_alternative<Commit>(event);
  unpublished_bytes_ += sizeof(Event) + (batch != nullptr ? batch->memory() : position_bytes);
  unpublished_.push_back(std::move(event));
  if (!is_commit && unpublished_bytes_ < capacity_ / 4) return {};

  std::unique_lock lock(mutex_);
  if (!changed_.wait(lock, stop, [&] { return bytes_ < capacity_; })) return interrupted();
  const bool was_empty = events_.empty();
  std::ranges::move(unpublished_, std::back_inserter(events_));
  unpublished_.clear();
  bytes_ += std::exchange(unpublished_bytes_, 0);
  if (was_empty) changed_.notify_all();
  return {};
}

void EventQueue::close(Error reason) {
  const std::scoped_lock lock(mutex_);
  closed_ = std::move(reason);
  changed_.notify_all();
}

Result<std::vector<Event>> EventQueue::take_all(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait(lock, stop, [&] { return !events_.empty() || closed_; })) return interrupted();
  if (events_.empty() && closed_) return Failure(*closed_);
  bytes_ = 0;
  changed_.notify_all();
  return std::exchange(events_, {});
}

}  // namespace rowferry
