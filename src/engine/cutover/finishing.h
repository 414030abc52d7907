#pragma once

#include "engine/connectors.h"
#include "state/job_state.h"

namespace rowferry {

// The last of a target's schema.
struct Finishing {
  std::vector<Touch> touches;  // In their turns.
  LeftBehind carried;
  LeftBehind left_behind;             // Whatever of the source's no touch has carried yet.
  std::vector<std::string> failures;  // Touches that the target refused, each with its reason.

  static Result<Finishing> plan(Source& source, Target& target, const JobState& state);

  // With no target, it only counts the touches as made. Goes on past one that is refused.
  Result<void> make(Touch::Turn turn, Target* target);
};

// Stores that the target is the application's, unless the state says so already, and makes the
// touches that must come before its writes. `target` must be claimed. If the application has not
// been let in before, `after_schema` runs just before that is stored.
Result<void> hand_over(const Connectors& connect, Target& target, const JobState& state,
                       const std::optional<Position>& position, Finishing& finishing,
                       const std::stop_token& stop,
                       const std::function<Result<void>()>& after_schema = {});

}  // namespace rowferry
