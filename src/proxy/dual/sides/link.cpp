#include "proxy/dual/sides/link.h"

#include "dialects/sql.h"
#include "wire/cql/client_messages.h"
#include "wire/cql/connection.h"

namespace rowferry::proxy {
namespace {

constexpr std::size_t most_streams = 32'768;

}  // namespace

void Link::open(const Address& address) {
  auto channel = cql::begin_channel(server_.context(), address, endpoint_.tls, [this] {
    const std::shared_ptr<Link> self = shared_from_this();
    const Result<void> received = receive();
    if (!received) return close(received.error().message);
    if (channel_ && !channel_->failure().empty()) close(auto(channel_->failure()));
  });
  if (!channel) return purpose_.on_failure(channel.error().message);
  channel_ = *std::move(channel);
  framer_.expect(compression_of(endpoint_));
  set_up(cql::Opcode::startup, cql::startup_options(endpoint_).view());
}

void Link::set_up(cql::Opcode opcode, std::string_view body) {
  send(opcode, body, [this, opcode](Result<Reply> reply) {
    if (reply) go_on_from(opcode, *reply);
  });
}

void Link::go_on_from(cql::Opcode asked, const Reply& reply) {
  using cql::Opcode;
  if (const std::optional<cql::ServerError> error = error_of(reply)) {
    if (asked != Opcode::query || !is_rejection(reply)) return close(error->message);
    // There is no such keyspace, which is no fault of the node's.
    channel_.reset();
    for (Waiting& each : std::exchange(waiting_, {})) each.answered(reply);
    return;
  }
  if (asked == Opcode::startup) framer_.start(purpose_.version, compression_of(endpoint_));
  if (reply.opcode == Opcode::authenticate)
    return set_up(Opcode::auth_response, cql::login_response(endpoint_).view());
  const bool has_logged_in = asked == Opcode::startup || asked == Opcode::auth_response;
  Buffer body;
  if (has_logged_in && purpose_.on_schema_event) {
    body.put_big_endian(std::uint16_t{1});
    cql::put_short_bytes(body, "SCHEMA_CHANGE");
    return set_up(Opcode::subscribe, body.view());
  }
  if (has_logged_in && !purpose_.keyspace.empty()) {
    cql::write_query("USE " + sql::name(purpose_.keyspace), purpose_.version, body);
    return set_up(Opcode::query, body.view());
  }
  is_ready_ = true;
  send_waiting();
}

bool Link::has_free_stream() const { return !free_.empty() || streams_.size() < most_streams; }

void Link::call(cql::Opcode opcode, std::string_view body, Answered answered) {
  if (!channel_) return answered(fail(Fault::refused, "there is no connection"));
  if (is_ready_ && has_free_stream()) return send(opcode, body, std::move(answered));
  waiting_.push_back({opcode, std::string(body), std::move(answered)});
}

void Link::send_waiting() {
  for (; is_ready() && !waiting_.empty() && has_free_stream(); waiting_.pop_front())
    send(waiting_.front().opcode, waiting_.front().body, std::move(waiting_.front().answered));
}

void Link::send(cql::Opcode opcode, std::string_view body, Answered answered) {
  if (free_.empty()) {
    free_.push_back(std::int16_t(streams_.size()));
    streams_.emplace_back();
  }
  const std::int16_t stream = free_.back();
  free_.pop_back();
  streams_[stream] = {std::move(answered), Clock::now()};
  framer_.write(std::uint8_t(purpose_.version), stream, opcode, body);
  // After the other requests that are ready, so that one write takes them all.
  if (std::exchange(will_flush_, true)) return;
  server_.post([self = shared_from_this()] {
    self->will_flush_ = false;
    if (!self->channel_) return;
    self->framer_.take_output(self->channel_->outgoing());
    self->channel_->flush();
  });
}

Result<void> Link::receive() {
  if (channel_->incoming().size() == 0) return {};
  heard_at_ = Clock::now();
  TRY(framer_.feed(channel_->incoming().view()));
  channel_->incoming().clear();
  while (channel_) {
    std::optional<cql::Envelope> reply = TRY(framer_.read());
    if (!reply) break;
    reply->body.erase(0, reply->body.size() - cql::content_of(*reply).rest().size());
    if (reply->stream < 0) {
      ByteReader in(reply->body);
      if (cql::read_short_bytes(in) == "SCHEMA_CHANGE" && purpose_.on_schema_event)
        purpose_.on_schema_event(std::string(in.rest()));
      continue;
    }
    if (std::size_t(reply->stream) >= streams_.size() ||
        streams_[reply->stream].sent_at == Clock::time_point())
      return fail(Fault::corrupt, "it answered a request that was not made");
    free_.push_back(reply->stream);
    if (Answered answered = std::exchange(streams_[reply->stream], {}).answered)
      answered(Reply{reply->opcode, std::move(reply->body)});
  }
  send_waiting();
  return {};
}

void Link::watch() {
  const std::shared_ptr<Link> self = shared_from_this();
  const Clock::time_point now = Clock::now();
  if (!is_ready_ &&
      now - opened_at_ > (channel_ && channel_->has_opened() ? endpoint_.request_timeout
                                                             : endpoint_.connect_timeout))
    return close("it does not answer");
  // A callback may add streams.
  for (std::size_t i = 0; is_ready() && i < streams_.size(); ++i) {
    if (!streams_[i].answered || now - streams_[i].sent_at < endpoint_.request_timeout) continue;
    if (heard_at_ < streams_[i].sent_at || !waiting_.empty()) return close("it has fallen silent");
    std::exchange(streams_[i].answered, nullptr)(
        fail(Fault::unreachable, "no answer within {} ms", endpoint_.request_timeout.count()));
  }
}

void Link::close(const std::string& why) {
  if (!std::exchange(channel_, nullptr)) return;
  purpose_.on_failure(why);
  for (Stream& stream : std::exchange(streams_, {}))
    if (stream.answered) stream.answered(fail(Fault::unreachable, "{}", why));
  for (Waiting& each : std::exchange(waiting_, {})) each.answered(fail(Fault::refused, "{}", why));
}

}  // namespace rowferry::proxy
