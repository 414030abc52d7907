#pragma once

#include "engine/job.h"

namespace rowferry {

bool has_tables_to_copy(const Job& job);

// Loads each chunk that is not done yet, in parallel, and builds each table's key and plain indexes
// after its last.
Result<void> copy_tables(Job& job, const std::stop_token& stop);

// Adds or drops a table's unique indexes, unless it is that way already, and stores `progress`.
Result<void> set_unique_indexes(Job& job, Writer& writer, TableState& table, bool wanted,
                                TableProgress progress);

}  // namespace rowferry
