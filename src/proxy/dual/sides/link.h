#pragma once

#include <deque>

#include "proxy/dual/sides/replies.h"
#include "proxy/server/server.h"
#include "wire/cql/channel.h"

namespace rowferry::proxy {

// One connection to a node, for all clients of one version and one keyspace. It logs in by itself,
// and once it has failed it stays so.
class Link : public std::enable_shared_from_this<Link> {
 public:
  using Clock = std::chrono::steady_clock;

  struct Purpose {
    int version = 0;
    std::string keyspace;
    std::function<void(std::string)> on_schema_event;  // May be empty.
    std::function<void(const std::string& why)> on_failure;
  };

  // It borrows the first two.
  Link(Server& server, const cql::Endpoint& endpoint, Purpose purpose)
      : server_(server), endpoint_(endpoint), purpose_(std::move(purpose)) {}

  void open(const Address& address);
  void call(cql::Opcode opcode, std::string_view body, Answered answered);
  // Ends what has waited too long.
  void watch();

  bool is_ready() const { return is_ready_ && channel_; }
  bool is_closed() const { return !channel_; }

 private:
  struct Stream {
    Answered answered;  // Empty if it is free, or was given up.
    Clock::time_point sent_at;
  };
  struct Waiting {
    cql::Opcode opcode;
    std::string body;
    Answered answered;
  };

  bool has_free_stream() const;
  void send(cql::Opcode opcode, std::string_view body, Answered answered);
  void set_up(cql::Opcode opcode, std::string_view body);
  void go_on_from(cql::Opcode asked, const Reply& reply);
  void send_waiting();
  Result<void> receive();
  void close(const std::string& why);

  Server& server_;
  const cql::Endpoint& endpoint_;
  const Purpose purpose_;
  std::unique_ptr<cql::Channel> channel_;
  cql::Framer framer_;
  std::vector<Stream> streams_;
  std::vector<std::int16_t> free_;
  std::deque<Waiting> waiting_;
  bool is_ready_ = false;
  bool will_flush_ = false;
  const Clock::time_point opened_at_ = Clock::now();
  Clock::time_point heard_at_ = opened_at_;
};

}  // namespace rowferry::proxy
