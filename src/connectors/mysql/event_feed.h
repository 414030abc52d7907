#pragma once

#include <memory>

#include "connectors/mysql/log_position.h"
#include "connectors/mysql/server.h"
#include "formats/binlog/event.h"

namespace rowferry::mysql {

// The log's events as the server sends them to a replica, checked, with where each ends.
class EventFeed {
 public:
  static Result<EventFeed> open(Server& server, const Place& from, const std::stop_token& stop);
  // See Place::file_time.
  static Result<std::uint32_t> time_of(Server& server, const std::string& file);

  // Valid until the next call. A quiet log yields a heartbeat several times a second.
  Result<binlog::RawEvent> next();

  // After the last event. Between a rotation and the new file's first event it lacks its time.
  const Place& place() const { return place_; }

 private:
  EventFeed(std::unique_ptr<Connection> connection, Place from)
      : connection_(std::move(connection)), place_(std::move(from)) {}

  static Result<EventFeed> request(Server& server, Place from, bool wait_at_end,
                                   const std::stop_token& stop);
  Result<void> advance(const binlog::RawEvent& event);

  std::unique_ptr<Connection> connection_;
  binlog::EventFramer framer_;
  Place place_;
  std::uint64_t unplaced_ = 0;  // Bytes of events since the last one that said where it ends.
};

}  // namespace rowferry::mysql
