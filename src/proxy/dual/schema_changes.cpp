#include "proxy/dual/schema_changes.h"

#include "model/pause.h"

namespace rowferry::proxy {
namespace {

constexpr std::chrono::seconds patience_with_agreement{10};
constexpr std::chrono::milliseconds between_schema_polls{100};

}  // namespace

void SchemaChanges::run(Errand given, Side::Done done) {
  const auto errand = std::make_shared<const Errand>(std::move(given));
  hub_.gate.enter(errand, [this, errand, done = std::move(done)]() mutable {
    worker_.post([this, errand, route = hub_.traffic.route, done = std::move(done)]() mutable {
      Result<Reply> reply = change(errand, route);
      hub_.server.post([this, errand, reply = std::move(reply), done = std::move(done)]() mutable {
        hub_.gate.leave(*errand);
        done(reply ? *std::move(reply) : errand->refusal(reply.error()));
      });
    });
  });
}

// Drivers see only proxies, so it is we who wait for a side's nodes to agree.
Result<Reply> SchemaChanges::change_side(Role role, const ErrandRef& errand) {
  Reply reply = TRY(
      hub_.await<Reply>([this, role, errand](const auto& give) { hub_.run(role, errand, give); }));
  const auto versions = [this, role](const auto& give) { hub_.side(role).schema_versions(give); };
  const auto deadline = std::chrono::steady_clock::now() + patience_with_agreement;
  while (effect_of(reply) == Effect::done && std::chrono::steady_clock::now() < deadline &&
         TRY(hub_.await<std::set<std::string>>(versions)).size() > 1)
    pause_for(between_schema_polls, hub_.ended);
  return reply;
}

// The primary side comes last. So if the other refuses, nothing has changed; and the other has a
// new table before any write to it can succeed.
Result<Reply> SchemaChanges::change(const ErrandRef& errand, const Route& route) {
  if (!route.writes_both) return change_side(route.primary, errand);
  const auto* const ddl = std::get_if<cql::SchemaStatement>(&errand->statements[0]->parsed.body);
  const bool creates = ddl != nullptr && ddl->verb == cql::SchemaStatement::Verb::create;
  if (!creates && hub_.journal.entries() > 0)
    return unavailable(
        "the proxy's journal has writes that must come before this; try again once it is empty",
        errand->request.consistency);
  const Role second = other(route.primary);
  Reply there = TRY(change_side(second, errand));
  const std::optional<cql::ServerError> error = error_of(there);
  if (error && error->code != cql::ErrorCode::already_exists) {
    if (error->code != cql::ErrorCode::invalid) return there;
    return Reply::error(error->code,
                        fmt::format("the {} refuses it: {}", name_of(second), error->message));
  }
  Reply reply = TRY(change_side(route.primary, errand));
  databases_.forget_schema();
  const bool has_changed = there.body != void_result().body && !error;
  if (has_changed && effect_of(reply) != Effect::done)
    hub_.on_trouble(
        {Fault::unsafe, fmt::format("only the {} has had this, so the schemas may differ: {}",
                                    name_of(second), errand->statements[0]->shape())});
  if (has_changed && creates && ddl->object == cql::Object::table &&
      (ddl->name.schema.empty() ? errand->keyspace : ddl->name.schema) ==
          hub_.settings.origin.database) {
    if (const Result<void> noted = registration_.note_new_table(ddl->name.name); !noted)
      hub_.on_trouble(noted.error());
  }
  return reply;
}

}  // namespace rowferry::proxy
