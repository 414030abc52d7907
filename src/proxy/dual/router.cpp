#include "proxy/dual/router.h"

namespace rowferry::proxy {
namespace {

// The client gets our id, which is the same on every proxy, whichever side is the primary.
Reply with_id(Reply prepared, std::string_view id) {
  if (prepared.opcode != cql::Opcode::result) return prepared;
  ByteReader in(prepared.body);
  Buffer body;
  body.append(in.take(4));
  cql::read_short_bytes(in);
  cql::put_short_bytes(body, id);
  body.append(in.rest());
  return {prepared.opcode, std::string(body.view())};
}

}  // namespace

void Router::answer(cql::Envelope request, Caller caller, std::function<void(Reply)> done) {
  Result<cql::ClientRequest> read = cql::read_request(request);
  if (!read) return done(Reply::error(cql::ErrorCode::protocol, read.error().message));
  Errand errand{request.version, request.opcode == cql::Opcode::batch,
                read->keyspace.value_or(caller.keyspace), *std::move(read)};
  const cql::Consistency consistency = errand.request.consistency;
  Side::Done then = std::move(done);
  const Answer<void> begun = request.opcode == cql::Opcode::prepare
                                 ? prepare(errand, then)
                                 : dispatch(errand, caller, then);
  if (!begun) then(begun.error().reply(request.version, consistency, ""));
}

// These two take `errand` and `done` only if they succeed.
Answer<void> Router::prepare(Errand& errand, Side::Done& done) {
  const std::string& text = errand.request.calls[0].text;
  if (text.size() > max_prepared_bytes) return too_long_to_prepare();
  std::string id = statement_id(errand.keyspace, text);
  StatementRef statement = TRY(Statement::of(text, errand.keyspace));
  if (const Plan* const plan = statement->ring_plan.get()) {
    prepared_.keep(id, statement);
    done(prepared_result(errand.version, id, plan->marker_metadata, plan->routing_markers,
                         plan->result));
    return {};
  }
  errand.statements = {statement};
  hub_.side(hub_.traffic.route.primary)
      .prepare(std::make_shared<const Errand>(std::move(errand)),
               [this, id = std::move(id), statement = std::move(statement),
                done = std::move(done)](Reply reply) mutable {
                 if (reply.opcode == cql::Opcode::result) prepared_.keep(id, statement);
                 done(with_id(std::move(reply), id));
               });
  return {};
}

Answer<void> Router::resolve(Errand& errand) {
  for (cql::Call& call : errand.request.calls) {
    StatementRef statement = call.is_prepared
                                 ? prepared_.find(call.text)
                                 : TRY(Statement::of(std::move(call.text), errand.keyspace));
    if (!statement) {
      ++hub_.traffic.unknown_ids;
      return not_prepared(call.text);
    }
    if (errand.is_batch && statement->sort != Statement::Sort::write) return not_for_a_batch();
    if (!statement->holes.empty()) {
      const auto needs_keyspace = [](const cql::Modification& part) {
        return part.table.schema.empty();
      };
      if (errand.is_batch && statement->keyspace != errand.keyspace &&
          std::ranges::any_of(statement->modifications(), needs_keyspace))
        return invalid(
            "in a batch, a statement with now() or its like must be of the keyspace in use, or "
            "name its own");
      statement = TRY(Statement::of(statement->filled_text(), statement->keyspace));
      call.is_prepared = errand.request.skips_metadata = false;
    }
    errand.statements.push_back(std::move(statement));
  }
  if (!errand.is_batch) errand.keyspace = errand.statements[0]->keyspace;
  return {};
}

Result<Reply> Router::show_ring(Errand& errand, const Caller& caller) const {
  const Plan& plan = *errand.statements[0]->ring_plan;
  const auto& query = std::get<SelectPlan>(plan.body);
  cql::ClientRequest& request = errand.request;
  TRY(plan.bind(request.calls[0]));
  const ResultPage page =
      TRY(query.run(*hub_.ring.rows(query.table, caller),
                    {request.calls[0].values, request.page_size, request.paging_state}));
  return rows_result(errand.version, plan.result, Described::fully, page);
}

Answer<void> Router::dispatch(Errand& errand, const Caller& caller, Side::Done& done) {
  TRY(resolve(errand));
  switch (errand.is_batch ? Statement::Sort::write : errand.statements[0]->sort) {
    case Statement::Sort::read: reads_.run(std::move(errand), std::move(done)); break;
    case Statement::Sort::write: writes_.run(std::move(errand), std::move(done)); break;
    case Statement::Sort::schema: schema_.run(std::move(errand), std::move(done)); break;
    case Statement::Sort::ring: done(TRY(show_ring(errand, caller))); break;
    case Statement::Sort::use:
      // Clients share connections, so it goes over one that is in that keyspace already.
      errand.keyspace = std::get<cql::Use>(errand.statements[0]->parsed.body).keyspace;
      const auto use = std::make_shared<const Errand>(std::move(errand));
      hub_.run(hub_.traffic.route.primary, use, [use, done = std::move(done)](Reply reply) mutable {
        if (reply.opcode == cql::Opcode::result) reply.keyspace = use->keyspace;
        done(std::move(reply));
      });
  }
  return {};
}

void Router::watch() {
  hub_.gate.release_overdue();
  hub_.side(Role::target).watch();
  hub_.side(Role::origin).watch();
}

Traffic Router::traffic() {
  Traffic now = hub_.traffic;
  for (const Role role : {Role::origin, Role::target}) {
    now.of(role).is_up = hub_.side(role).is_up();
    now.of(role).connections = hub_.side(role).connections();
    now.of(role).failed_connections = hub_.side(role).failed_connections();
  }
  now.prepared = prepared_.size();
  now.clients = hub_.server.connections();
  now.held_writes = hub_.gate.held();
  now.journal_entries = hub_.journal.entries();
  now.journal_bytes = hub_.journal.bytes();
  now.is_journal_full = hub_.journal.is_full();
  now.peers = hub_.ring.peers.size();
  return now;
}

}  // namespace rowferry::proxy
