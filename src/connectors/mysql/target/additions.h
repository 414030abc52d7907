#pragma once

#include "connectors/mysql/target/site.h"
#include "model/target.h"

namespace rowferry::mysql {

// As Target::additions.
Result<Additions> list_additions(const Site& site, Connection& connection, const Table& ours);

}  // namespace rowferry::mysql
