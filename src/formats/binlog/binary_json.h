#pragma once

#include <string_view>

#include "model/bytes.h"

namespace rowferry::binlog {

// Older servers print the double 1.0 as 1.
enum class WholeDoubles : std::uint8_t { with_point, bare };

// Appends one of MySQL's binary JSON documents exactly as a SELECT prints it, so that copied and
// streamed rows are equal byte for byte. False if it is malformed.
[[nodiscard]] bool write_json(std::string_view binary, WholeDoubles doubles, Buffer& out);

}  // namespace rowferry::binlog
