#pragma once

#include <stop_token>

namespace rowferry::cli {

// Turns the first Ctrl-C or SIGTERM into a stop request, and a second into an exit. Call it once,
// before any other thread starts.
std::stop_token stop_on_signals();

// The status that shells give a process which that signal has ended.
int signal_exit_status();

}  // namespace rowferry::cli
