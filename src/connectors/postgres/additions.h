#pragma once

#include "model/target.h"
#include "wire/postgres/connection.h"

namespace rowferry::postgres {

// Implements Target::additions. It only reads the catalog.
Result<Additions> list_additions(Connection& connection, const Table& ours);

}  // namespace rowferry::postgres
