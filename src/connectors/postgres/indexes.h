#pragma once

#include <string>

#include "model/target.h"

namespace rowferry::postgres {

// Returns the statements of a step that adds or drops indexes, each with its semicolon. They skip
// an index that is already as wanted, and find that out on the server, without a round trip.
std::string index_statements(const Table& table, SchemaStep step);

std::string create_missing_index(const Table& table, const Index& index);

}  // namespace rowferry::postgres
