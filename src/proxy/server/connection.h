#pragma once

#include <asio/ip/tcp.hpp>
#include <asio/ssl.hpp>
#include <set>

#include "proxy/server/conversation.h"
#include "proxy/server/settings.h"

// For this folder alone, as asio is slow to compile. All of it runs on the server's thread.
namespace rowferry::proxy {

class Connection;

// What the connections share.
struct Commons {
  ServerSettings settings;
  Logins logins;
  std::optional<asio::ssl::context> tls;
  Service* service = nullptr;
  std::set<std::shared_ptr<Connection>> open;
  std::size_t running = 0;  // Requests, also those of clients that have gone.
  std::size_t held_bytes = 0;
  int newest_version = cql::newest_version;
  bool is_draining = false;

  bool is_short_of_memory() const { return held_bytes > settings.memory; }
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Clock = std::chrono::steady_clock;

  Connection(asio::ip::tcp::socket socket, Commons& commons);

  void start();
  void announce(std::string_view sort, std::string_view event);
  // Closes it if the client has stalled, or idled, for too long. Call it now and then.
  void watch();

 private:
  // Does all that can be done now: requests to the service, bytes out, and bytes in.
  void advance();
  bool may_take_more() const;
  void dispatch(cql::Envelope request);
  void finish(std::int16_t stream, std::size_t request_bytes, const Reply& reply);
  void read();
  void write();
  void account();
  void linger();
  void close();

  template <typename Act>
  void with_stream(const Act& act) {
    tls_ ? act(*tls_) : act(socket_);
  }

  Commons& commons_;
  asio::ip::tcp::socket socket_;
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
  Conversation conversation_;
  Caller caller_;
  std::array<char, 32 << 10> input_{};
  Buffer waiting_;  // To be written after `writing_`.
  Buffer writing_;
  std::size_t written_ = 0;
  bool is_reading_ = false;
  bool is_writing_ = false;
  bool is_lingering_ = false;
  bool is_closed_ = false;
  bool will_advance_ = false;
  std::size_t running_ = 0;
  std::size_t running_bytes_ = 0;
  std::size_t held_bytes_ = 0;
  const Clock::time_point opened_at_ = Clock::now();
  Clock::time_point heard_at_ = opened_at_;  // Of a whole message, or the start of one.
  Clock::time_point wrote_at_ = opened_at_;  // Of the start of `writing_`.
};

}  // namespace rowferry::proxy
