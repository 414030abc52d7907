#pragma once

#include "proxy/dual/hub.h"
#include "proxy/dual/mending/databases.h"

namespace rowferry::proxy {

// Keeps the proxy's record in the target, learns of the other proxies from theirs, and keeps the
// pauses that are asked for. Any thread but the server's may use it.
class Registration {
 public:
  // It borrows the first two.
  Registration(Hub& hub, Databases& databases, ProxyRecord record, const Route& route);
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() = default;

  // Call it several times a second. On connecting, it creates missing tables if it should.
  Result<void> keep_up();
  // Two proxies with different primary sides would each overwrite the other's lists, so they move
  // together. The next two may change primary(): no write must be under way.
  //
  // Takes the side that the running proxies have, if there are any.
  Result<void> join();
  // Stores what the route wants, and moves if the others agree.
  Result<void> note_route(const Route& route);
  bool is_move_due();
  Role primary();

  // It is stored before this returns.
  Result<void> note_new_table(const std::string& name);
  void sign_off();

 private:
  using Clock = std::chrono::steady_clock;

  Result<void> connected(const std::function<Result<void>()>& work);
  Result<void> connect();
  Result<void> adopt_tables();
  Result<void> publish(bool is_running = true);
  Result<void> look_for_peers();
  Result<void> follow_pause();
  std::optional<Role> due_move() const;
  Result<void> claim_primary(Role wanted, Clock::duration patience);

  Hub& hub_;
  Databases& databases_;
  const std::string keyspace_;
  std::mutex mutex_;  // Guards the rest.
  ProxyRecord record_;
  Role primary_;
  Proxies peers_;  // As they were last seen.
  std::unique_ptr<Target> own_;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<Target> board_;
  std::string pause_;  // The id of the last that was asked for.
  Clock::time_point published_at_;
};

// None unless it is an IP address.
std::optional<Ring::Node> node_at(const Address& address);

}  // namespace rowferry::proxy
