#pragma once

#include <vector>

#include "model/batch.h"

namespace rowferry {

// Reduces a table's changes, given in order, to a set of removes and inserts with the same effect:
// the last change to each key, or without a key, how many more or fewer of each row there are.
Batch net(const Table& table, const std::vector<const Batch*>& changes);

}  // namespace rowferry
