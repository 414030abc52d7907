#pragma once

#include "engine/job.h"

// For targets whose DDL cannot commit together with the job's state. See Intent.
namespace rowferry {

using Intents = std::map<TableId, Intent>;

// Commits them, with `update`. The writer must have nothing else pending.
Result<void> announce(Job& job, Writer& writer, const Intents& intents, StateUpdate update = {});

// Clears up after a process that ended between an announcement and its commit: drops what it may
// have made, and has what it may have changed copied again. False if `job.state` has none;
// otherwise that must be read again.
Result<bool> settle_intents(Job& job, const std::stop_token& stop);

}  // namespace rowferry
