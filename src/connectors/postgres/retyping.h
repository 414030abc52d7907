#pragma once

#include <vector>

#include "model/table.h"
#include "wire/postgres/connection.h"

namespace rowferry::postgres {

struct TypeChange {
  const Column* was;
  const Column* now;
  bool is_converted;  // A value that the new type cannot hold may be lost; see Alteration.
};

// Changes the types of columns that already have their new names. The user's views, policies,
// indexes, grants and comments stay. A row whose key cannot be converted is deleted.
Result<void> change_types(Connection& connection, const Table& table,
                          const std::vector<TypeChange>& changes);

}  // namespace rowferry::postgres
