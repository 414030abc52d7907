#pragma once

#include <set>
#include <span>

#include "model/target.h"
#include "model/url.h"

// Dual-write proxies and repairs learn of each other through the target, which keeps each of these
// records as the state of a job of its own. So no process needs another's address.
namespace rowferry {

enum class Role : std::uint8_t { origin, target };

constexpr Role other(Role role) { return role == Role::origin ? Role::target : Role::origin; }
constexpr std::string_view name_of(Role role) { return role == Role::origin ? "origin" : "target"; }

// It stays when the proxy has stopped.
struct ProxyRecord {
  std::string name;
  std::string keyspace;
  Address address;
  std::int64_t seen_at = 0;      // Microseconds since 1970. 0 once it has stopped.
  std::string pause;             // The id of the one that it keeps.
  std::optional<Role> owed;      // Which side lacks what is in its journal.
  bool has_left_origin = false;  // The target has had writes that the origin never will.
  std::set<std::string> tables;  // They had no rows in the target before a proxy wrote some.
  Role wanted = Role::origin;    // The primary side that it has been told to have.
  std::optional<Role> primary;   // None while it holds all writes, in order to move.

  bool is_running() const;

  static std::string job_name(const std::string& name) { return "proxy_" + name + "_of_rowferry"; }
  static Result<std::optional<ProxyRecord>> from(const StoredState& stored);
  StateUpdate update() const;
};

// All that have served one keyspace.
struct Proxies {
  std::vector<ProxyRecord> all;

  static Result<Proxies> among(const std::map<std::string, StoredState>& jobs,
                               const std::string& keyspace);

  bool have_filled(const std::string& table) const;
  // Whether one that is running has this as its primary side.
  bool rely_on(Role side) const;
  // Where all that are running should have their primary side. None while that lacks a write.
  std::optional<Role> due_primary() const;
  // Fails once the origin's rows would undo the application's writes.
  Result<void> check_origin_is_whole() const;
};

// Asks every proxy to hold back writes to some partitions.
struct PauseRequest {
  static constexpr const char* job_name = "pause_of_rowferry";
  // A proxy lets go by itself after this long.
  static constexpr std::chrono::seconds longest{5};

  std::string id;  // Empty: there is none.
  TableName table;
  std::set<std::uint64_t> partitions;

  static std::uint64_t partition_of(const Table& table, Row row);
  static Result<PauseRequest> from(const StoredState& stored);
  StateUpdate update() const;
};

bool is_about_proxies(const StoredState& stored);

}  // namespace rowferry
