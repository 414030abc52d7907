#pragma once

#include <cstdint>
#include <optional>

#include "engine/settings.h"
#include "model/url.h"

namespace rowferry::cli {

enum class Command : std::uint8_t { copy, sync, verify, status };

struct Arguments {
  Command command = Command::status;
  Url source;
  Url target;
  Settings settings;
  bool json = false;
};

// Reads the command line and the ROWFERRY_* variables. None once it has answered --help or
// --version.
Result<std::optional<Arguments>> parse_arguments(int count, char** words);

}  // namespace rowferry::cli
