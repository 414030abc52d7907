#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/job_file/connections.h"

namespace rowferry::cli {

// What needs more than the parser to be understood.
struct Typed {
  std::string source;
  std::string target;
  std::vector<std::string> tables;
  std::vector<std::string> exclude_tables;
  std::vector<std::string> recopy;
  std::vector<std::string> rename_schema;
  std::string shard;
  std::string token_range;
  std::string written_from;
  std::string written_before;
  std::string if_exists;
  std::string on_bad_value;
  std::optional<unsigned> retries;
  double retry_seconds = 1;
  double settle_seconds = 60;
  double quiet_seconds = 1;
  double verify_limit_seconds = 5;
  std::string job_file;
  Connections connections;  // The job file's own.
  std::string dialect;
  std::string types;
  std::uint32_t text_bound = 0;
  std::vector<std::uint32_t> decimal_bound;
  std::string on_ddl;
  std::string on_conflict;
  std::int64_t replica_lag_seconds = 0;
  std::vector<std::string> replicas;
  std::string http;
  std::string start_time;
  std::vector<std::string> sources;  // Of `tail`.
  std::string format;
  std::string tail_state_dir;
  std::string mode;
  std::string delivery;
  std::optional<double> flush_seconds;

  // For `serve`.
  std::string listen = "127.0.0.1:9042";
  std::vector<std::string> keyspaces;
  std::map<std::string, std::string> bigtable_options;  // Flags for what its URL can say too.
  std::size_t server_memory = std::size_t{256} << 20;
  double stall_seconds = 30;
  double idle_seconds = 600;
  int request_seconds = 30;
  int sweep_seconds = 0;

  // For `proxy`.
  std::string admin = "127.0.0.1:0";
  std::string advertise;
};

// Fills in the rest of `arguments`.
Result<void> interpret(const Typed& typed, Arguments& arguments);

}  // namespace rowferry::cli
