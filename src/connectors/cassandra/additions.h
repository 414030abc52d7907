#pragma once

#include "model/target.h"
#include "wire/cql/session.h"

namespace rowferry::cassandra {

// As Target::additions. The table's name must have its keyspace.
Result<Additions> list_additions(cql::Session& session, const Table& ours);

}  // namespace rowferry::cassandra
