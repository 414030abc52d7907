#pragma once

#include <memory>

#include "connectors/mysql/log/event_feed.h"
#include "connectors/mysql/log/fingerprint.h"
#include "connectors/mysql/log/followed_tables.h"
#include "formats/binlog/gtid.h"
#include "state/spool.h"

namespace rowferry::mysql {

// Turns the feed's events into whole transactions. It must begin at the tables' start. With the
// GTIDs that came before that, and their fingerprints, its positions have theirs.
std::unique_ptr<EventStream> make_stream(std::unique_ptr<EventFeed> feed,
                                         std::unique_ptr<FollowedTables> tables,
                                         std::optional<binlog::GtidSet> gtids, SpoolSpace& spool,
                                         Fingerprints fingerprints = {});

}  // namespace rowferry::mysql
