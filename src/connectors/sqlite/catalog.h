#pragma once

#include "model/target.h"
#include "wire/sqlite/database.h"

// What a table has today.
namespace rowferry::sqlite {

struct UsersColumn {
  std::string name;
  bool is_generated;
};

// The columns that the table has beyond those of `ours`.
Result<std::vector<UsersColumn>> users_columns(Database& database, const Table& ours);

// The columns of the primary key, in its order. Empty if there is none.
Result<std::vector<std::string>> primary_key(Database& database, const TableName& table);

// As Target::additions.
Result<Additions> list_additions(Database& database, const Table& ours);

}  // namespace rowferry::sqlite
