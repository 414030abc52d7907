#pragma once

#include "connectors/mysql/log/followed_table.h"
#include "connectors/mysql/log/transaction.h"

// The log holds a parent's change, but not what its foreign keys then do to other tables.
namespace rowferry::mysql {

bool may_cascade(const FollowedTable& parent, const binlog::RowsEvent& event);

// The keys that leave each of the job's child tables. Where a cascade cannot be passed on that way,
// the tables that it reaches are lost. With no `rows`, they could not be read.
std::vector<Batch> cascades_from(const FollowedTable& parent, const Batch* rows, const Place& place,
                                 LostTables& lost);

}  // namespace rowferry::mysql
