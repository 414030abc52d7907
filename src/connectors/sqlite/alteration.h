#pragma once

#include "model/target.h"
#include "wire/sqlite/database.h"

namespace rowferry::sqlite {

// Whether the table has more columns than ours. We must leave those alone.
Result<bool> has_users_columns(Database& database, const Table& table);

// These work within the database's transaction.
Result<void> take_step(Database& database, const Table& table, SchemaStep step);
Result<void> alter_table(Database& database, const Alteration& alteration);

}  // namespace rowferry::sqlite
