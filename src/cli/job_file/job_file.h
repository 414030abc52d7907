#pragma once

#include <string>
#include <vector>

#include "cli/job_file/connections.h"
#include "model/rules.h"

namespace rowferry::cli {

// What --job names. docs/jobs.md describes it.
struct JobFile {
  // Any other key, which only the command line's options can judge.
  struct Setting {
    std::string key;
    std::vector<std::string> values;
    std::string place;
  };

  std::vector<Setting> settings;
  Rules rules;
  Connections connections;

  static Result<JobFile> read(const std::string& path);
};

// A file with nothing but connections.
Result<Connections> read_connections(const std::string& path);

}  // namespace rowferry::cli
