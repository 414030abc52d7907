#pragma once

#include <array>

#include "model/batch.h"
#include "wire/sqlite/database.h"

// Between cells of the kinds that the SQLite dialect stores, and SQLite's values.
namespace rowferry::sqlite {

using Digits = std::array<char, 20>;

// The value borrows from the cell, or from `digits`.
Value to_value(Kind kind, Cell cell, Digits& digits);

// Adds the statement's current row as an insert. A value of the wrong class becomes a garbled cell.
Row add_row(const Statement& statement, const Table& table, Batch& batch);

}  // namespace rowferry::sqlite
