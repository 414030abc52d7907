#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "cli/typed_arguments.h"

// Reads the values that both jobs and servers are given.
namespace rowferry::cli {

std::chrono::milliseconds from_seconds(double seconds);
// Whether it leads to Cassandra or ScyllaDB.
bool is_cluster(const Url& url);
// A URL, or the @name of a saved connection. `role` is for the error.
Result<Url> read_url(std::string_view role, const std::string& text, const Typed& typed);
// HOST:PORT. `flag` and `example` are for the error.
Result<Address> read_address(std::string_view flag, const std::string& text,
                             std::string_view example);

}  // namespace rowferry::cli
