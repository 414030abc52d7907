#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rowferry {

// One thing that `check` has looked at.
struct Finding {
  enum class Level : std::uint8_t { ok, note, warning, failure };

  Level level = Level::ok;
  std::string topic;  // A fixed word or two, by which programs can tell findings apart.
  std::string message;
  std::string fix;  // A statement or command where there is one. May be empty.
};

using Findings = std::vector<Finding>;

}  // namespace rowferry
