#pragma once

#include <simdjson.h>

#include "formats/records/parser.h"

// For parser.cpp alone, as simdjson is slow to compile.
namespace rowferry::records {

using JsonValue = simdjson::ondemand::value;

template <typename T>
Result<T> checked(simdjson::simdjson_result<T> result) {
  T value;
  const simdjson::error_code problem = std::move(result).get(value);
  if (problem == simdjson::SUCCESS) return value;
  if (problem == simdjson::UTF8_ERROR) return fail(Fault::bad_value, "the text is not UTF-8");
  const std::string_view reason = simdjson::error_message(problem);
  return fail(Fault::bad_value, "the JSON is not well formed: {}",
              reason.substr(reason.find(' ') + 1));
}

// The position of a name: as it is, within double quotes, or else in lower case.
std::optional<std::size_t> find_name(const std::vector<std::string>& names, std::string_view given);

// Appends a cell, which may be NULL.
Result<void> write_field(const Field& field, JsonValue value, Buffer& out);

}  // namespace rowferry::records
