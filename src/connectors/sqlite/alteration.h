#pragma once

#include "model/target.h"
#include "wire/sqlite/database.h"

namespace rowferry::sqlite {

// These work within the database's transaction.
Result<void> take_step(Database& database, Table table, SchemaStep step);
Result<void> alter_table(Database& database, const Alteration& alteration);

}  // namespace rowferry::sqlite
