#pragma once

#include <string>
#include <vector>

#include "model/target.h"

// The statements of an Alteration that SQL systems share.
namespace rowferry::sql {

// The table with only those indexes that `other` lacks, or has with other parts or uniqueness.
Table with_indexes_not_in(Table table, const Table& other);

// Whether the key after it has other columns than the key before, or has them in another order.
bool changes_key(const Alteration& alteration);

// Drops and renames columns, in a table that already has its new name. Columns may swap names.
std::vector<std::string> drop_and_rename_columns(const Alteration& alteration);

}  // namespace rowferry::sql
