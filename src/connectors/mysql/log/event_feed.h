#pragma once

#include "connectors/mysql/log/position.h"
#include "formats/binlog/event.h"

namespace rowferry::mysql {

// The log's events, checked, with where each ends.
class EventFeed {
 public:
  virtual ~EventFeed() = default;

  // Valid until the next call.
  virtual Result<binlog::RawEvent> next() = 0;
  // After the last event. Between a rotation and the new file's first event it lacks its time.
  virtual const Place& place() const = 0;
};

}  // namespace rowferry::mysql
