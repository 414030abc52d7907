#pragma once

#include <map>
#include <unordered_set>

#include "proxy/dual/statement.h"

namespace rowferry::proxy {

// Knows the writes that are under way, and holds new ones back on request. For the server's thread.
class Gate {
 public:
  enum class Reason : std::uint8_t { pause, change };
  using Covers = std::function<bool(const Errand&)>;

  // Calls `start` once nothing holds it back. It must then leave, when both sides have answered.
  void enter(const ErrandRef& errand, std::move_only_function<void()> start);
  void leave(const Errand& errand);

  // Calls `on_quiet` once no write that it covers is under way. It ends any hold for the same
  // reason.
  void hold(Reason reason, Covers covers, std::function<void()> on_quiet,
            std::chrono::steady_clock::time_point until);
  void release(Reason reason);
  void release_overdue();

  std::size_t held() const { return waiting_.size(); }

 private:
  struct Hold {
    Covers covers;
    std::function<void()> on_quiet;
    std::chrono::steady_clock::time_point until;
    std::unordered_set<const Errand*> awaited;
  };

  std::unordered_set<const Errand*> running_;
  std::map<Reason, Hold> holds_;
  std::vector<std::pair<ErrandRef, std::move_only_function<void()>>> waiting_;
};

}  // namespace rowferry::proxy
