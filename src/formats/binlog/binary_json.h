#pragma once

#include <string_view>

#include "model/bytes.h"

namespace rowferry::binlog {

// Appends one of MySQL's binary JSON documents exactly as a SELECT prints it, so that copied and
// streamed rows are equal byte for byte. False if it is malformed.
[[nodiscard]] bool write_json(std::string_view binary, Buffer& out);

}  // namespace rowferry::binlog
