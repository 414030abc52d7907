#pragma once

#include "model/target.h"
#include "wire/postgres/connection.h"

namespace rowferry::postgres {

// Within the connection's transaction.
Result<void> alter_table(Connection& connection, const Alteration& alteration);

}  // namespace rowferry::postgres
