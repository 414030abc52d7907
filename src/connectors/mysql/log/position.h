#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "model/log.h"

namespace rowferry::mysql {

// An offset in one of the log's files.
struct Place {
  static constexpr std::uint64_t first_offset = 4;

  std::string file;
  std::uint64_t offset = 0;
  // When the file was begun, which tells it from another server's file of the same name.
  std::uint32_t file_time = 0;

  // The number at the end of the file's name.
  std::uint64_t file_number() const;
  std::string text() const { return fmt::format("{}:{}", file, offset); }

  bool operator==(const Place& other) const { return (*this <=> other) == 0; }
  std::strong_ordering operator<=>(const Place& other) const;
};

struct LogPosition {
  Place at;
  // Where the oldest XA transaction begins that was prepared, and not decided, by `at`.
  std::optional<Place> undecided_since;
  std::optional<std::string> gtids;  // All that came before `at`, where that is known.
  std::string fingerprints;          // Fingerprints::text() of the last of those. May be empty.

  const Place& read_from() const { return undecided_since ? *undecided_since : at; }

  Position encode() const;
  static Result<LogPosition> decode(const Position& position);
};

}  // namespace rowferry::mysql
