#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Numbers and tables for people to read.
namespace rowferry::cli {

std::string count(std::uint64_t number);                         // 1,234,567
std::string count(std::uint64_t number, std::string_view noun);  // 1 row, 2 rows
std::string size(std::uint64_t bytes);                           // 1.5 GiB
std::string duration(double seconds);                            // 3.2 s, 4 min 10 s
std::string lag_text(std::int64_t seconds);                      // under 2 s, 3.0 s

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The first row is the heading. The first `text_columns` are set to the left, the rest to the
// right.
std::string table(const std::vector<std::vector<std::string>>& rows, std::size_t text_columns);

// To standard output. A failure shows in `finish_output`.
void print(std::string_view text);
// False if something could not be written.
bool finish_output();

}  // namespace rowferry::cli
