#include "cli/monitor/admin.h"

#include <openssl/crypto.h>

#include "cli/monitor/http_server.h"
#include "model/text.h"

namespace rowferry::cli {
namespace {

Json status_of(const proxy::Traffic& traffic) {
  const proxy::Route& route = traffic.route;
  Json compared = Json::array();
  for (const auto& [statement, reads] : traffic.compared) {
    const double count = double(std::max<std::uint64_t>(reads.equal + reads.different, 1));
    compared.push_back({{"statement", statement},
                        {"equal", reads.equal},
                        {"different", reads.different},
                        {"failed", reads.failed},
                        {"origin_mean_seconds", reads.seconds[0] / count},
                        {"target_mean_seconds", reads.seconds[1] / count}});
  }
  return {{"reads", name_of(route.primary)},
          {"reads_wanted", name_of(route.wanted)},
          {"writes", route.writes_both ? "both" : "target-only"},
          {"mode", route.is_lenient ? "lenient" : "strict"},
          {"origin_up", traffic.of(Role::origin).is_up},
          {"target_up", traffic.of(Role::target).is_up},
          {"journal",
           {{"entries", traffic.journal_entries},
            {"bytes", traffic.journal_bytes},
            {"full", traffic.is_journal_full}}},
          {"peers", traffic.peers},
          {"compared_reads", compared}};
}

class HttpAdmin final : public Admin {
 public:
  HttpAdmin(std::string token, proxy::Proxy& proxy) : token_(std::move(token)), proxy_(proxy) {}
  HttpAdmin(const HttpAdmin&) = delete;
  HttpAdmin& operator=(const HttpAdmin&) = delete;
  ~HttpAdmin() override { server_.stop(); }

  bool start(Address address) {
    set_up_for_small_requests(server_, 1024);
    add_routes();
    const int wanted = address.port.value_or(0);
    const int port = wanted == 0 ? server_.bind_to_any_port(address.host)
                     : server_.bind_to_port(address.host, wanted) ? wanted
                                                                  : -1;
    if (port < 0) return false;
    address_ = {std::move(address.host), std::uint16_t(port)};
    listener_ = std::jthread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
    return true;
  }

  Address address() const override { return address_; }

 private:
  using Request = httplib::Request;
  using Response = httplib::Response;

  bool may_see(const Request& request) const {
    if (token_.empty()) return names_loopback(request);
    const std::string given = request.get_header_value("Authorization");
    const std::string wanted = "Bearer " + token_;
    return given.size() == wanted.size() &&
           CRYPTO_memcmp(given.data(), wanted.data(), given.size()) == 0;
  }

  Result<Json> change(const Request& request) {
    TRY(proxy_.change_route(
        TRY(route_change(request.get_param_value("reads"), request.get_param_value("writes"),
                         request.get_param_value("mode")))));
    return status_of(TRY(proxy_.traffic()));
  }

  static void answer(const Result<Json>& outcome, Response& response) {
    if (!outcome)
      response.status = outcome.error().fault == Fault::refused  ? httplib::Unauthorized_401
                        : outcome.error().fault == Fault::usage  ? httplib::BadRequest_400
                        : outcome.error().fault == Fault::unsafe ? httplib::Conflict_409
                                                                 : httplib::ServiceUnavailable_503;
    response.set_content(
        to_text(outcome ? *outcome : Json{{"error", to_json(outcome.error())}}) + "\n",
        "application/json");
  }

  void add_routes() {
    server_.set_pre_routing_handler([this](const Request& request, Response& response) {
      if (request.path.starts_with("/health/") || may_see(request))
        return httplib::Server::HandlerResponse::Unhandled;
      answer(fail(Fault::refused, "the proxy wants its token").hint("set ROWFERRY_ADMIN_TOKEN"),
             response);
      return httplib::Server::HandlerResponse::Handled;
    });
    server_.Get("/status", [this](const Request& /*request*/, Response& response) {
      answer(proxy_.traffic().transform(status_of), response);
    });
    server_.Put("/route", [this](const Request& request, Response& response) {
      answer(change(request), response);
    });
    server_.Get("/metrics", [this](const Request& /*request*/, Response& response) {
      const Result<proxy::Traffic> traffic = proxy_.traffic();
      traffic ? response.set_content(metrics_of(*traffic), metrics_type)
              : answer(Failure(traffic.error()), response);
    });
    server_.Get("/health/liveness", [](const Request& /*request*/, Response& response) {
      response.set_content("running\n", "text/plain");
    });
    server_.Get("/health/readiness", [this](const Request& /*request*/, Response& response) {
      const std::string obstacle =
          proxy_.traffic().transform(&proxy::Traffic::obstacle).value_or("it is stopping");
      if (!obstacle.empty()) response.status = httplib::ServiceUnavailable_503;
      response.set_content((obstacle.empty() ? "ready" : obstacle) + "\n", "text/plain");
    });
  }

  const std::string token_;
  proxy::Proxy& proxy_;
  Address address_;
  httplib::Server server_;
  std::jthread listener_;
};

Result<std::optional<bool>> is_second(std::string_view flag, std::string_view given,
                                      std::string_view first, std::string_view second) {
  if (given.empty()) return std::nullopt;
  if (given == first || given == second) return given == second;
  return fail(Fault::usage, "--{} takes {} or {}", flag, first, second);
}

}  // namespace

Result<proxy::RouteChange> route_change(std::string_view reads, std::string_view writes,
                                        std::string_view mode) {
  return proxy::RouteChange{
      TRY(is_second("reads", reads, "origin", "target")).transform([](bool is_target) {
        return is_target ? Role::target : Role::origin;
      }),
      TRY(is_second("writes", writes, "target-only", "both")),
      TRY(is_second("mode", mode, "strict", "lenient"))};
}

Result<void> Admin::check(const Address& address, const std::string& token) {
  if (!token.empty() || is_loopback(address.host)) return {};
  return fail(Fault::usage, "--admin must be on loopback unless it has a token")
      .hint("set ROWFERRY_ADMIN_TOKEN");
}

Result<std::unique_ptr<Admin>> Admin::start(const Address& address, const std::string& token,
                                            proxy::Proxy& proxy) {
  auto admin = std::make_unique<HttpAdmin>(token, proxy);
  if (admin->start(address)) return admin;
  return fail(Fault::usage, "--admin cannot listen on port {} of {}", address.port.value_or(0),
              address.host);
}

}  // namespace rowferry::cli
