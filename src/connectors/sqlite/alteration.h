#pragma once

#include "model/target.h"
#include "wire/sqlite/database.h"

namespace rowferry::sqlite {

// Within the database's transaction.
Result<void> alter_table(Database& database, const Alteration& alteration);

}  // namespace rowferry::sqlite
