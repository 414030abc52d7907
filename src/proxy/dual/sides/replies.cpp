#include "proxy/dual/sides/replies.h"

namespace rowferry::proxy {

std::optional<cql::ServerError> error_of(const Reply& reply) {
  if (reply.opcode != cql::Opcode::error) return std::nullopt;
  return cql::error_in({.opcode = reply.opcode, .body = reply.body});
}

bool is_rejection(const Reply& reply) {
  const std::optional<cql::ServerError> error = error_of(reply);
  return error && error->to_error().fault != Fault::unreachable;
}

Effect effect_of(const Reply& reply) {
  const std::optional<cql::ServerError> error = error_of(reply);
  if (!error) return Effect::done;
  return error->was_not_begun() || is_rejection(reply) ? Effect::none : Effect::unknown;
}

Reply unavailable(std::string_view why, cql::Consistency consistency) {
  Buffer details;
  details.put_big_endian(std::to_underlying(consistency));
  details.put_big_endian(std::int32_t{1});  // Replicas that are needed, and that are alive.
  details.put_big_endian(std::int32_t{0});
  return Reply::error(cql::ErrorCode::unavailable, why, details.view());
}

}  // namespace rowferry::proxy
