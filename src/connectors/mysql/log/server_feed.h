#pragma once

#include <memory>

#include "connectors/mysql/log/event_feed.h"
#include "connectors/mysql/server.h"

namespace rowferry::mysql {

// The events as the server sends them to a replica.
class ServerFeed final : public EventFeed {
 public:
  // If it waits, a quiet log yields a heartbeat several times a second. Otherwise it ends.
  static Result<std::unique_ptr<EventFeed>> open(Server& server, Place from, bool waits,
                                                 const std::stop_token& stop);

  ServerFeed(std::unique_ptr<Connection> connection, Place from, bool waits)
      : connection_(std::move(connection)), place_(std::move(from)), waits_(waits) {}

  Result<binlog::RawEvent> next() override;
  const Place& place() const override { return place_; }

 private:
  Result<void> advance(const binlog::RawEvent& event);

  std::unique_ptr<Connection> connection_;
  binlog::EventFramer framer_;
  Place place_;
  bool waits_;
  std::uint64_t unplaced_ = 0;  // Bytes of events since the last one that said where it ends.
};

}  // namespace rowferry::mysql
