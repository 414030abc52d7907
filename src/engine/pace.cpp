#include "engine/pace.h"

#include "engine/workers.h"
#include "model/pause.h"

namespace rowferry {

Result<std::string> Pace::reason_to_pause() {
  if (limits_.busy_threads != 0) {
    if (const std::uint64_t busy = TRY(source_.busy_threads()); busy > limits_.busy_threads)
      return fmt::format("the source has {} threads running", busy);
  }
  if (limits_.replica_lag.count() == 0) return "";
  std::vector<std::optional<Address>> replicas(limits_.replicas.begin(), limits_.replicas.end());
  if (replicas.empty()) replicas.emplace_back();
  for (const std::optional<Address>& replica : replicas) {
    const std::optional<std::chrono::seconds> lag = TRY(source_.replica_lag(replica));
    const std::string name = replica ? "the replica on " + replica->host : "the source";
    if (!lag) return name + " has stopped replicating";
    if (*lag > limits_.replica_lag) return fmt::format("{} is {} s behind", name, lag->count());
  }
  return "";
}

Result<void> Pace::before_chunk(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds between_checks{500};
  const std::scoped_lock lock(pause_mutex_);
  if (Clock::now() - looked_at_ < between_checks) return {};
  for (; !stop.stop_requested(); pause_for(between_checks, stop)) {
    const std::string reason = TRY(reason_to_pause());
    if (progress_.is_paused.exchange(!reason.empty()) == reason.empty())
      progress_.inform(reason.empty() ? "going on" : "pausing, as " + reason);
    if (!reason.empty()) continue;
    looked_at_ = Clock::now();
    return {};
  }
  return interrupted();
}

Result<void> Pace::after_reading(const Batch& rows, const std::stop_token& stop) {
  const auto time_for = [](std::uint64_t amount, std::uint64_t per_second) {
    return std::chrono::microseconds(per_second == 0 ? 0 : amount * 1'000'000 / per_second);
  };
  const std::chrono::microseconds cost =
      std::max(time_for(rows.rows(), limits_.rows_per_second),
               time_for(rows.encoded().size(), limits_.bytes_per_second));
  if (cost.count() == 0) return {};
  std::unique_lock lock(rate_mutex_);
  // The time that reading took counts towards its cost.
  const auto end = paid_until_ = std::max(paid_until_ + cost, Clock::now());
  lock.unlock();
  pause_until(end, stop);
  return stop.stop_requested() ? interrupted() : Result<void>();
}

}  // namespace rowferry
