#pragma once

#include "model/target.h"
#include "warehouse/session.h"

namespace rowferry::warehouse {

// As Target::additions.
Result<Additions> list_additions(Session& session, const Table& ours);

}  // namespace rowferry::warehouse
