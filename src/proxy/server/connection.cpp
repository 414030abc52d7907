#include "proxy/server/connection.h"

#include <asio/post.hpp>

namespace rowferry::proxy {
namespace {

// A client's later requests wait in the network, where they cost us nothing.
constexpr std::size_t most_running = 128;
constexpr std::size_t most_unsent_bytes = std::size_t{4} << 20;
// When memory is short, a client that holds less than this is still served.
constexpr std::size_t modest_bytes = std::size_t{128} << 10;
constexpr std::chrono::seconds stall_when_short{2};
constexpr std::chrono::milliseconds longest_lingering{500};

}  // namespace

Connection::Connection(asio::ip::tcp::socket socket, Commons& commons)
    : commons_(commons),
      socket_(std::move(socket)),
      conversation_(commons.logins, commons.settings.max_message, commons.newest_version) {}

void Connection::start() {
  asio::error_code ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  const asio::ip::tcp::endpoint local = socket_.local_endpoint(ignored);
  caller_.local_address = local.address().is_v4()
                              ? std::string(bytes_of(local.address().to_v4().to_bytes()))
                              : std::string(bytes_of(local.address().to_v6().to_bytes()));
  caller_.local_port = local.port();
  if (!commons_.tls) return advance();
  is_reading_ = true;
  tls_.emplace(socket_, *commons_.tls)
      .async_handshake(asio::ssl::stream_base::server,
                       [self = shared_from_this()](const asio::error_code& problem) {
                         self->is_reading_ = false;
                         problem ? self->close() : self->advance();
                       });
}

void Connection::announce(std::string_view sort, std::string_view event) {
  conversation_.announce(sort, event);
  advance();
}

bool Connection::may_take_more() const {
  if (conversation_.has_ended() || commons_.is_draining) return false;
  if (commons_.is_short_of_memory()) return running_ == 0 && !is_writing_;
  return running_ < most_running && waiting_.size() + writing_.size() < most_unsent_bytes;
}

void Connection::advance() {
  if (is_closed_) return;
  if (is_lingering_) return linger();
  bool wants_input = false;
  while (!wants_input && may_take_more()) {
    const std::size_t unread = conversation_.unread_bytes();
    std::optional<cql::Envelope> request = conversation_.next_request();
    if (conversation_.unread_bytes() != unread) heard_at_ = Clock::now();
    wants_input = !request;
    if (request) dispatch(*std::move(request));
    account();
  }
  if (wants_input && commons_.is_short_of_memory() && conversation_.unread_bytes() > modest_bytes)
    conversation_.refuse(cql::ErrorCode::overloaded,
                         "there is no memory for so long a message now");
  conversation_.take_output(waiting_);
  if (!is_writing_ && waiting_.size() > 0) {
    writing_ = std::move(waiting_);
    written_ = 0;
    wrote_at_ = Clock::now();
    write();
  }
  account();
  const bool is_over = conversation_.has_ended() || commons_.is_draining;
  if (is_over && !is_writing_ && running_ == 0) return commons_.is_draining ? linger() : close();
  if (wants_input && !is_over && !is_reading_) read();
}

void Connection::dispatch(cql::Envelope request) {
  const std::size_t bytes = request.body.size();
  const std::int16_t stream = request.stream;
  ++running_;
  ++commons_.running;
  running_bytes_ += bytes;
  commons_.service->answer(
      std::move(request), caller_,
      [self = shared_from_this(), stream, bytes,
       executor = socket_.get_executor()](Reply reply) mutable {
        asio::post(executor, [self = std::move(self), stream, bytes, reply = std::move(reply)] {
          self->finish(stream, bytes, reply);
        });
      });
}

void Connection::finish(std::int16_t stream, std::size_t request_bytes, const Reply& reply) {
  --running_;
  --commons_.running;
  running_bytes_ -= request_bytes;
  heard_at_ = Clock::now();
  if (is_closed_) return account();
  if (reply.keyspace) caller_.keyspace = *reply.keyspace;
  conversation_.send(stream, reply);
  // After the other replies that are ready, so that one write takes them all.
  if (std::exchange(will_advance_, true)) return;
  asio::post(socket_.get_executor(), [self = shared_from_this()] {
    self->will_advance_ = false;
    self->advance();
  });
}

void Connection::read() {
  is_reading_ = true;
  with_stream([&](auto& stream) {
    stream.async_read_some(
        asio::buffer(input_),
        [self = shared_from_this()](const asio::error_code& problem, std::size_t size) {
          self->is_reading_ = false;
          if (problem) return self->close();
          if (!self->conversation_.is_within_message()) self->heard_at_ = Clock::now();
          if (!self->is_lingering_) self->conversation_.feed({self->input_.data(), size});
          self->advance();
        });
  });
}

void Connection::write() {
  is_writing_ = true;
  with_stream([&](auto& stream) {
    stream.async_write_some(
        asio::buffer(writing_.view().substr(written_)),
        [self = shared_from_this()](const asio::error_code& problem, std::size_t size) {
          if (problem) return self->close();
          self->written_ += size;
          if (self->written_ < self->writing_.size()) return self->write();
          self->is_writing_ = false;
          self->writing_ = {};
          self->advance();
        });
  });
}

void Connection::account() {
  const std::size_t now =
      running_bytes_ +
      (is_closed_ ? 0 : conversation_.unread_bytes() + waiting_.size() + writing_.size());
  commons_.held_bytes += now - std::exchange(held_bytes_, now);
}

void Connection::watch() {
  const Clock::time_point now = Clock::now();
  const ServerSettings& settings = commons_.settings;
  const bool is_in_the_way = commons_.is_short_of_memory() && held_bytes_ > modest_bytes;
  const Clock::duration stall =
      is_in_the_way ? std::min<Clock::duration>(stall_when_short, settings.stall_timeout)
                    : settings.stall_timeout;
  const Clock::duration silence = conversation_.is_within_message() ? stall : settings.idle_timeout;
  if ((!conversation_.is_ready() && now - opened_at_ > stall) ||
      (is_writing_ && now - wrote_at_ > stall) ||
      (is_reading_ && running_ == 0 && now - heard_at_ > silence))
    return close();
  advance();
}

// Closing with unread requests would reset the connection. The client could then miss its last
// answers, and send those requests again elsewhere.
void Connection::linger() {
  asio::error_code ignored;
  if (!std::exchange(is_lingering_, true)) {
    wrote_at_ = Clock::now();
    std::ignore = socket_.shutdown(asio::socket_base::shutdown_send, ignored);
  }
  if (Clock::now() - wrote_at_ > longest_lingering) return close();
  if (!is_reading_) read();
}

void Connection::close() {
  if (std::exchange(is_closed_, true)) return;
  asio::error_code ignored;
  std::ignore = socket_.shutdown(asio::socket_base::shutdown_send, ignored);
  std::ignore = socket_.close(ignored);
  account();
  commons_.open.erase(shared_from_this());
}

}  // namespace rowferry::proxy
