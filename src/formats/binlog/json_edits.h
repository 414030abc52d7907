#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/binlog/binary_json.h"

namespace rowferry::binlog {

// Applies the edits of a partial update to a document as write_json prints it. They work on its
// text, so that every untouched value keeps its spelling. False if they are malformed or do not
// fit.
[[nodiscard]] bool apply_json_edits(std::string_view edits, WholeDoubles doubles,
                                    std::string& document);

// As [{"op": "replace", "path": "$.a", "value": 1}]. None if they are malformed.
std::optional<std::string> list_json_edits(std::string_view edits, WholeDoubles doubles);

}  // namespace rowferry::binlog
