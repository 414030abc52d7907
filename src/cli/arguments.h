#pragma once

#include <cstdint>
#include <optional>

#include "engine/load/loader.h"
#include "engine/settings.h"
#include "model/url.h"

namespace rowferry::cli {

enum class Command : std::uint8_t { copy, sync, verify, status, load };

struct Arguments {
  Command command = Command::status;
  Url source;
  Url target;
  Settings settings;
  std::string input;  // For `load`, which has no source and no job.
  LoadSettings load;
  bool json = false;
};

// Reads the command line and the ROWFERRY_* variables. None once it has answered --help or
// --version.
Result<std::optional<Arguments>> parse_arguments(int count, char** words);

}  // namespace rowferry::cli
