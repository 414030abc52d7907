#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rowferry {

// The neutral types. Sources produce them and targets consume them, so no connector knows another.
// Each comment gives the bytes of a cell. Stored state holds these numbers: add kinds at the end.
enum class Kind : std::uint8_t {
  boolean,      // One byte, 0 or 1.
  integer,      // int64_t.
  unsigned64,   // uint64_t.
  decimal,      // ASCII: an optional minus, digits, an optional fraction.
  float32,      // float.
  float64,      // double.
  bits,         // uint64_t.
  text,         // UTF-8.
  enumeration,  // UTF-8: one label.
  label_set,    // UTF-8: labels joined by commas.
  json,         // UTF-8.
  bytes,        // As they are.
  geometry,     // A little-endian SRID of four bytes, then WKB.
  uuid,         // 16 bytes, in the order of the text form.
  inet,         // 4 or 16 bytes, in network order.
  date,         // Date.
  datetime,     // DateTime, in no zone.
  timestamp,    // DateTime, in UTC.
  duration,     // int64_t nanoseconds, of either sign.
};

struct Type {
  Kind kind = Kind::text;
  // The most bits (integer, bits), digits (decimal), characters (text) or bytes. 0 is unbounded.
  std::uint32_t size = 0;
  // Digits after the point, of a decimal or of a second.
  std::uint32_t scale = 0;
  bool is_unsigned = false;
  // The system pads values to `size`: text with spaces, bytes with zeros.
  bool padded = false;
  bool holds_negative_zero = true;
  std::vector<std::string> labels;

  bool operator==(const Type&) const = default;
};

inline bool is_textual(Kind kind) {
  return kind == Kind::text || kind == Kind::enumeration || kind == Kind::label_set ||
         kind == Kind::json;
}

inline bool is_binary(Kind kind) { return kind == Kind::bytes || kind == Kind::geometry; }

inline bool has_date(Kind kind) {
  return kind == Kind::date || kind == Kind::datetime || kind == Kind::timestamp;
}

}  // namespace rowferry
