#include "proxy/dual/sides/side.h"

#include "proxy/dual/sides/bigtable_side.h"
#include "proxy/dual/sides/cluster_side.h"

namespace rowferry::proxy {
namespace {

constexpr int most_preparings = 3;

}  // namespace

struct Side::Trip {
  ErrandRef errand;
  Done done;
  bool only_prepares = false;
  std::size_t node = 0;
  std::size_t nodes_tried = 0;
  int preparings = 0;
  std::vector<const Statement*> unprepared;
};

void Side::run(const ErrandRef& errand, Done done) {
  begin(std::make_unique<Trip>(errand, std::move(done)));
}

void Side::prepare(const ErrandRef& errand, Done done) {
  begin(std::make_unique<Trip>(errand, std::move(done), true));
}

void Side::begin(std::unique_ptr<Trip> trip) {
  const Errand& errand = *trip->errand;
  const std::optional<std::size_t> node = next_node();
  if (!node)
    return trip->done(
        unavailable(fmt::format("the {} is down", name_of(role_)), errand.request.consistency));
  trip->node = *node;
  trip->unprepared.clear();
  for (std::size_t i = 0; const StatementRef& statement : errand.statements) {
    const bool is_needed = errand.request.calls[i++].is_prepared &&
                           (trip->preparings > 0 || statement->ids.at(std::size_t(role_)).empty());
    if ((is_needed || trip->only_prepares) &&
        !std::ranges::contains(trip->unprepared, statement.get()))
      trip->unprepared.push_back(statement.get());
  }
  proceed(std::move(trip));
}

void Side::proceed(std::unique_ptr<Trip> trip) {
  if (!trip->unprepared.empty()) {
    const Statement& next = *trip->unprepared.back();
    trip->unprepared.pop_back();
    return prepare_next(std::move(trip), next);
  }
  const ErrandRef errand = trip->errand;
  const auto name = [&](std::size_t i) {
    const Statement& statement = *errand->statements[i];
    const bool is_prepared = errand->request.calls[i].is_prepared;
    return std::pair<bool, std::string_view>(
        is_prepared, is_prepared ? statement.ids.at(std::size_t(role_)) : statement.text);
  };
  Buffer body;
  const cql::Opcode opcode =
      cql::write_request(errand->request, errand->is_batch, errand->version, name, body);
  const Message message{trip->node, errand->version, errand->keyspace, opcode, body.view()};
  send(message, [this, trip = std::move(trip)](Result<Reply> reply) mutable {
    end(std::move(trip), std::move(reply));
  });
}

void Side::prepare_next(std::unique_ptr<Trip> trip, const Statement& statement) {
  Buffer body;
  cql::write_prepare(statement.text, trip->errand->version, body);
  const Message message{trip->node, trip->errand->version, statement.keyspace, cql::Opcode::prepare,
                        body.view()};
  send(message, [this, trip = std::move(trip), &statement](Result<Reply> reply) mutable {
    if (!reply) reply.error().fault = Fault::refused;  // Nothing was written.
    if (!reply || reply->opcode != cql::Opcode::result)
      return end(std::move(trip), std::move(reply));
    ByteReader in(reply->body);
    in.take(4);
    statement.ids.at(std::size_t(role_)) = cql::read_short_bytes(in);
    trip->only_prepares ? trip->done(*std::move(reply)) : proceed(std::move(trip));
  });
}

void Side::end(std::unique_ptr<Trip> trip, Result<Reply> reply) {
  const Errand& errand = *trip->errand;
  if (!reply) {
    const Error error = within(fmt::format("the {}", name_of(role_)), reply.error()).error();
    if (error.fault != Fault::refused) return trip->done(errand.refusal(error));
    if (++trip->nodes_tried < node_count()) return begin(std::move(trip));
    return trip->done(unavailable(error.message, errand.request.consistency));
  }
  const std::optional<cql::ServerError> error = error_of(*reply);
  if (!error || error->code != cql::ErrorCode::unprepared) return trip->done(*std::move(reply));
  // The client must never hear of that, as it would send the write to both sides again.
  if (++trip->preparings <= most_preparings) return begin(std::move(trip));
  trip->done(unavailable(fmt::format("the {} keeps forgetting the statement", name_of(role_)),
                         errand.request.consistency));
}

void Side::schema_versions(std::move_only_function<void(std::set<std::string>)> done) {
  struct Poll {
    std::move_only_function<void(std::set<std::string>)> done;
    std::size_t left;
    std::set<std::string> versions;
  };
  const auto poll = std::make_shared<Poll>(std::move(done), node_count());
  Buffer body;
  cql::write_query("SELECT schema_version FROM system.local", 4, body);
  for (std::size_t node = 0; node < node_count(); ++node) {
    send({node, 4, "", cql::Opcode::query, body.view()}, [poll](Result<Reply> reply) {
      if (reply && reply->opcode == cql::Opcode::result) poll->versions.insert(reply->body);
      if (--poll->left == 0) poll->done(std::move(poll->versions));
    });
  }
}

Result<std::unique_ptr<Side>> open_side(Role role, const ProxySettings& settings, Server& server,
                                        Side::Announce announce, const TroubleSink& on_trouble,
                                        const std::stop_token& stop) {
  const Url& url = settings.url_of(role);
  if (url.scheme == "bigtable")
    return open_bigtable_side(settings, server, std::move(announce), on_trouble, stop);
  return make_cluster_side(role, TRY(cql::Endpoint::from(url)), server, std::move(announce),
                           on_trouble);
}

}  // namespace rowferry::proxy
