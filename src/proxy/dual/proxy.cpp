#include "proxy/dual/proxy.h"

#include <unistd.h>

#include "model/pause.h"
#include "proxy/dual/mending/replay.h"
#include "proxy/dual/remembered.h"
#include "proxy/dual/router.h"

namespace rowferry::proxy {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds patience_with_writes = 10s;

std::string usual_name(const Address& address) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}-{}", host.data(), address.port.value_or(0));
}

class DualProxy final : public Proxy {
 public:
  DualProxy(const ProxySettings& settings, std::unique_ptr<Server> server,
            std::unique_ptr<Journal> journal, TroubleSink on_trouble)
      : settings_(settings),
        server_(std::move(server)),
        journal_(std::move(journal)),
        hub_{settings, *server_, *journal_, std::move(on_trouble), ended_.get_token()},
        databases_(settings, ended_.get_token()) {}
  DualProxy(const DualProxy&) = delete;
  DualProxy& operator=(const DualProxy&) = delete;
  ~DualProxy() override { ended_.request_stop(); }

  Result<void> start(const std::string& name, const std::stop_token& stop) {
    const std::stop_callback give_up(stop, [this] { ended_.request_stop(); });
    const std::optional<Remembered> stored = TRY(Remembered::read(*journal_));
    TRY(take_route(stored));
    for (const Role role : {Role::origin, Role::target}) {
      const auto announce = [this, role](std::string event) {
        if (role == Role::origin) databases_.forget_schema();
        if (role == hub_.traffic.route.primary)
          server_->announce("SCHEMA_CHANGE", std::move(event));
      };
      hub_.sides.at(std::size_t(role)) =
          TRY(open_side(role, settings_, *server_, announce, hub_.on_trouble, hub_.ended));
    }
    const Address shown = settings_.advertised.value_or(address());
    const bool is_anywhere = shown.host == "0.0.0.0" || shown.host == "::";
    registration_ = std::make_unique<Registration>(
        hub_, databases_, ProxyRecord{name, known_.keyspace, is_anywhere ? Address() : shown},
        known_.route);
    router_ = std::make_unique<Router>(hub_, databases_, *registration_);
    const Result<void> reached = find_nodes(true).and_then([&] { return join(!stored); });
    if (!reached && (!stored || reached.error().fault != Fault::unreachable)) return reached;
    if (!reached) hub_.on_trouble(reached.error());
    hub_.ring = {known_.cluster_name,
                 known_.datacenter,
                 known_.major_version < 4 ? "3.11.0" : fmt::format("{}.0.0", known_.major_version),
                 known_.partitioner,
                 bigtable::uuid_from("proxies"),
                 settings_.advertised.and_then(node_at)};
    server_->limit_version(known_.protocol_version);
    return known_.write(*journal_);
  }

  Address address() const override { return server_->address(); }
  bool is_on_loopback() const override { return server_->is_on_loopback(); }

  void run(const std::stop_token& stop) override {
    Replay replay(hub_, databases_);
    const std::array upkeep{
        repeat(100ms, hub_.on_trouble, [this] { return registration_->keep_up(); }),
        repeat(200ms, hub_.on_trouble, [&] { return replay.run(); }),
        repeat(200ms, hub_.on_trouble, [this] { return move_with_peers(); }),
        repeat(30s, hub_.on_trouble, [this] { return find_nodes(false); })};
    server_->run(*router_, stop);
    // A target that does not answer must not keep us.
    const std::jthread impatience([this](const std::stop_token& done) {
      pause_for(2s, done);
      ended_.request_stop();
    });
    registration_->sign_off();
  }

  Result<Traffic> traffic() override {
    return hub_.await<Traffic>([this](const auto& give) { give(router_->traffic()); });
  }

  Result<void> change_route(const RouteChange& change) override {
    const std::scoped_lock lock(mutex_);
    const Route after = TRY(change.applied_to(known_.route));
    return reroute(after, after.wanted != known_.route.wanted ||
                              after.writes_both != known_.route.writes_both);
  }

 private:
  // A new one that is told nothing wants what the others have.
  Result<void> join(bool is_new) {
    TRY(registration_->join());
    Route& route = known_.route;
    route.primary = registration_->primary();
    if (is_new && !settings_.first_route.wanted) route.wanted = route.primary;
    TRY(registration_->note_route(route));
    route.primary = registration_->primary();
    hub_.traffic.route = route;
    return registration_->keep_up();
  }

  Result<void> move_with_peers() {
    const std::scoped_lock lock(mutex_);
    return registration_->is_move_due() ? reroute(known_.route, true) : Result<void>();
  }

  Result<void> reroute(Route after, bool moves_writes) {
    const Result<void> made = moves_writes ? make_way(after) : Result<void>();
    known_.route.primary = after.primary = registration_->primary();
    const Result<void> changed = made.and_then([&] {
      Remembered next = known_;
      next.route = after;
      return next.write(*journal_);
    });
    if (changed) known_.route = after;
    TRY(hub_.await<bool>([this, route = known_.route](const auto& give) {
      if (route.primary != hub_.traffic.route.primary) hub_.moved_at = wall_clock_micros();
      hub_.traffic.route = route;
      hub_.gate.release(Gate::Reason::change);
      give(true);
    }));
    return changed;
  }

  Result<void> take_route(const std::optional<Remembered>& stored) {
    known_ = stored.value_or(Remembered{settings_.origin.database});
    if (known_.keyspace != settings_.origin.database)
      return fail(Fault::usage, "this proxy's journal is of the keyspace {}", known_.keyspace)
          .hint("give another --name");
    if (!stored) {
      known_.route = TRY(settings_.first_route.applied_to({}));
      known_.route.primary = known_.route.wanted;
    }
    if (settings_.first_route.applied_to(known_.route) != known_.route)
      hub_.on_trouble(
          {Fault::usage,
           "the stored --mode, --reads and --writes count, not those given; use proxy-set"});
    hub_.traffic.route = known_.route;
    return {};
  }

  Result<void> find_nodes(bool learns) {
    const std::unique_lock lock(mutex_);
    const bool needs_origin = known_.route.writes_both || known_.cluster_name.empty();
    Result<void> outcome;
    for (const Role role : {Role::origin, Role::target}) {
      if (settings_.url_of(role).scheme == "bigtable" || (role == Role::origin && !needs_origin))
        continue;
      const auto cluster = cql::Cluster::discover(settings_.url_of(role), hub_.ended);
      if (!cluster) {
        outcome = within(fmt::format("the {}", name_of(role)), cluster.error());
        continue;
      }
      if (learns) known_.learn(role, **cluster);
      server_->post([this, role, nodes = (*cluster)->nodes] { hub_.side(role).set_nodes(nodes); });
    }
    return outcome;
  }

  Result<void> check_journal() const {
    if (journal_->entries() == 0) return {};
    return fail(Fault::unsafe, "the journal still has {} writes that the {} may lack",
                journal_->entries(), name_of(other(known_.route.primary)))
        .hint("wait until it is empty");
  }

  // Leaves writes held, with none under way.
  Result<void> make_way(const Route& route) {
    TRY(check_journal());
    const auto all = [](const Errand& /*any*/) { return true; };
    if (!hub_.hold_writes(Gate::Reason::change, all, std::nullopt, patience_with_writes))
      return fail(Fault::unreachable, "writes that are under way do not end");
    TRY(check_journal());
    return registration_->note_route(route);
  }

  const ProxySettings& settings_;
  std::stop_source ended_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<Journal> journal_;
  Hub hub_;
  Databases databases_;
  std::unique_ptr<Registration> registration_;
  std::unique_ptr<Router> router_;
  std::mutex mutex_;  // Guards `known_`.
  Remembered known_;
};

}  // namespace

Result<std::unique_ptr<Proxy>> Proxy::open(const ProxySettings& settings,
                                           std::function<void(const Error&)> on_trouble,
                                           const std::stop_token& stop) {
  std::unique_ptr<Server> server = TRY(Server::listen(settings.serve.server));
  const std::string name = settings.name.empty() ? usual_name(server->address()) : settings.name;
  std::unique_ptr<Journal> journal = TRY(Journal::open(
      settings.state_dir / (percent_encoded(name) + ".journal"), settings.journal_limit));
  auto proxy = std::make_unique<DualProxy>(settings, std::move(server), std::move(journal),
                                           std::move(on_trouble));
  TRY(proxy->start(name, stop));
  return proxy;
}

}  // namespace rowferry::proxy
