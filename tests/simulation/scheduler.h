#pragma once

#include <chrono>
#include <cstdint>

// This program replaces the C library's threads, locks, sleeps and clocks. One thread runs at a
// time, until it waits; a seed chooses the next; and time passes only while all of them wait. So
// the engine runs unchanged, and the same seed gives the same run.
namespace rowferry::simulation {

// Also sets the clocks back. No other thread may be running.
void seed_scheduler(std::uint64_t seed);

// Since then.
std::chrono::nanoseconds elapsed();

}  // namespace rowferry::simulation
