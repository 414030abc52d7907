#pragma once

#include "engine/follow/roster.h"

namespace rowferry {

// Carries a schema change, of a transaction that follows `start`, into the target and the job, as
// --on-ddl says. All that came before must have been committed. Whatever stops it does so before
// anything is changed.
Result<void> reshape(Job& job, const SchemaChange& change, const Position& start, Roster& roster,
                     Writer& writer);

}  // namespace rowferry
