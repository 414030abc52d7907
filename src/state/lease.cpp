#include "state/lease.h"

#include "model/pause.h"
#include "model/stamps.h"
#include "state/lease_holder.h"

namespace rowferry {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds term = 10s;
constexpr std::chrono::seconds between_renewals = 2s;
constexpr std::string_view given_back = "ended";

bool is_held(std::string_view text, std::string_view process) {
  return !text.ends_with(given_back) && is_live_rival(text, process);
}

std::chrono::microseconds age_of(const std::string& text) {
  return std::chrono::microseconds(
      wall_clock_micros() -
      parse_number<std::int64_t>(text.substr(text.rfind(' ') + 1)).value_or(0));
}

}  // namespace

std::chrono::seconds Lease::longest_silence() const { return 3 * term + 2 * slow_pace_; }

Lease::~Lease() {
  if (!keeper_.joinable()) return;
  keeper_ = {};
  const std::string text = is_answering_ ? store_.read().value_or("") : "";
  if (check(text)) std::ignore = store_.swap(text, prefix() + std::string(given_back));
}

// Clocks may differ, so a rival counts as gone only when we have watched it not renew.
Result<std::string> Lease::wait_until_free() {
  const std::string first = TRY(store_.read());
  const auto deadline = std::chrono::steady_clock::now() + term;
  for (std::string text = first;; text = TRY(store_.read())) {
    if (!is_held(text, owner_.process) || text == expired_) return text;
    if (slow_pace_ != 0s) {
      if (age_of(text) >= longest_silence()) return text;
      std::this_thread::sleep_for(1s);  // Callers try again at once.
      return job_is_busy(owner_.job)
          .hint(
              "stop that process first; if it has died on another machine, the job is free in {} s",
              std::chrono::ceil<std::chrono::seconds>(longest_silence() - age_of(text)).count());
    }
    if (text != first) return job_is_busy(owner_.job);
    if (std::chrono::steady_clock::now() > deadline) return expired_ = text;
    std::this_thread::sleep_for(100ms);
  }
}

Result<void> Lease::lock() {
  const std::scoped_lock guard(mutex_);
  TRY(wait_until_free());
  return {};
}

Result<bool> Lease::is_locked_by_another() {
  const std::scoped_lock guard(mutex_);
  const std::string text = TRY(store_.read());
  return is_held(text, owner_.process) && age_of(text) < longest_silence();
}

Result<bool> Lease::renew(const std::string& expected) {
  return store_.swap(expected, holder_text(owner_.process, wall_clock_micros()));
}

Result<void> Lease::claim() {
  const std::scoped_lock guard(mutex_);
  if (keeper_.joinable()) return {};
  for (bool is_ours = false; !is_ours;) {
    const std::string last = TRY(wait_until_free());
    is_ours = TRY(renew(last));
  }
  keeper_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
  return {};
}

Result<void> Lease::check(std::string_view text) const {
  return owner_.job.empty() || text.starts_with(prefix()) ? Result<void>()
                                                          : job_was_taken(owner_.job);
}

// A lease that is lost shows at the next commit.
void Lease::keep(const std::stop_token& stop) {
  const std::chrono::seconds pace = std::max(between_renewals, slow_pace_);
  while (pause_for(pace, stop)) {
    const std::scoped_lock lock(mutex_);
    const Result<std::string> text = store_.read();
    is_answering_ = text && (!check(*text) || renew(*text).has_value());
  }
}

}  // namespace rowferry
