#pragma once

#include "cli/arguments.h"
#include "cli/json_output.h"

// What `serve` and `proxy` share.
namespace rowferry::cli {

// A parent that holds our standard input takes us with it, however it ends.
void stop_when_input_ends();

// `admin` may be empty.
void tell_address(const Arguments& arguments, const Address& address, bool is_on_loopback,
                  const std::string& admin = "");
void tell_trouble(const Error& error);

}  // namespace rowferry::cli
