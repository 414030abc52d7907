#include "state/proxies.h"

#include <xxhash.h>

#include "state/stored_json.h"

#include "model/stamps.h"

namespace rowferry {
namespace {

constexpr const char* proxy_key = "proxy";
constexpr const char* pause_key = "pause";
constexpr int proxy_format = 1;
constexpr std::int64_t longest_silence_micros = 10'000'000;

StateUpdate proxy_update(const char* key, nlohmann::json record) {
  record["format"] = proxy_format;
  return {.put = {{key, dump_lenient(record)}}};
}

std::optional<Role> role_named(const std::string& name) {
  for (const Role role : {Role::origin, Role::target})
    if (name == name_of(role)) return role;
  return std::nullopt;
}

template <typename Record, typename Read>
Result<Record> read_record(const StoredState& stored, const char* key, const Read& read) try {
  if (!stored.contains(key)) return Record();
  const nlohmann::json record = parse_stored(stored.at(key));
  if (record.at("format") == proxy_format) return read(record);
  return fail(Fault::unsafe, "the target has a {} record of another format", key)
      .hint("use a newer rowferry");
} catch (const nlohmann::json::exception& problem) {
  return fail(Fault::corrupt, "the target's {} record is damaged: {}", key, problem.what());
}

}  // namespace

bool ProxyRecord::is_running() const {
  return seen_at + longest_silence_micros > wall_clock_micros();
}

Result<std::optional<ProxyRecord>> ProxyRecord::from(const StoredState& stored) {
  return read_record<std::optional<ProxyRecord>>(stored, proxy_key, [](const nlohmann::json& json) {
    ProxyRecord record{.name = json.at("name"),
                       .keyspace = json.at("keyspace"),
                       .address = {json.at("host"), json.at("port").get<std::uint16_t>()},
                       .seen_at = json.at("seen_at"),
                       .pause = json.at("pause"),
                       .has_left_origin = json.at("has_left_origin"),
                       .tables = json.at("tables")};
    record.owed = role_named(json.at("owed"));
    record.wanted = role_named(json.at("wanted")).value_or(Role::origin);
    record.primary = role_named(json.at("primary"));
    return std::optional(std::move(record));
  });
}

StateUpdate ProxyRecord::update() const {
  return proxy_update(proxy_key, {{"name", name},
                                  {"keyspace", keyspace},
                                  {"host", address.host},
                                  {"port", address.port.value_or(0)},
                                  {"seen_at", seen_at},
                                  {"pause", pause},
                                  {"owed", owed ? name_of(*owed) : ""},
                                  {"wanted", name_of(wanted)},
                                  {"primary", primary ? name_of(*primary) : ""},
                                  {"has_left_origin", has_left_origin},
                                  {"tables", tables}});
}

Result<Proxies> Proxies::among(const std::map<std::string, StoredState>& jobs,
                               const std::string& keyspace) {
  Proxies found;
  for (const auto& [name, stored] : jobs) {
    std::optional<ProxyRecord> record = TRY(ProxyRecord::from(stored));
    if (record && record->keyspace == keyspace) found.all.push_back(*std::move(record));
  }
  return found;
}

bool Proxies::have_filled(const std::string& table) const {
  return std::ranges::any_of(all,
                             [&](const ProxyRecord& each) { return each.tables.contains(table); });
}

bool Proxies::rely_on(Role side) const {
  return std::ranges::any_of(
      all, [&](const ProxyRecord& each) { return each.is_running() && each.primary == side; });
}

std::optional<Role> Proxies::due_primary() const {
  const bool stays = std::ranges::any_of(all, [](const ProxyRecord& each) {
    return each.is_running() && each.wanted == Role::origin;
  });
  const Role due = stays && check_origin_is_whole() ? Role::origin : Role::target;
  if (std::ranges::contains(all, std::optional(due), &ProxyRecord::owed)) return std::nullopt;
  return due;
}

Result<void> Proxies::check_origin_is_whole() const {
  const auto left = std::ranges::find_if(all, &ProxyRecord::has_left_origin);
  if (left == all.end()) return {};
  return fail(Fault::unsafe,
              "the proxy {} has written to the target only, so the origin's rows are out of date",
              left->name)
      .hint("the target now has the only whole copy; leave it as it is");
}

std::uint64_t PauseRequest::partition_of(const Table& table, Row row) {
  std::vector<Cell> cells;
  row.split(cells);
  std::uint64_t hash = 0;
  for (const IndexPart& part : std::span(table.key.parts).first(table.partition_parts)) {
    const std::string_view bytes = cells[part.column].encoded();
    hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
  }
  return hash;
}

Result<PauseRequest> PauseRequest::from(const StoredState& stored) {
  return read_record<PauseRequest>(stored, pause_key, [](const nlohmann::json& json) {
    return PauseRequest{
        json.at("id"), {json.at("keyspace"), json.at("table")}, json.at("partitions")};
  });
}

StateUpdate PauseRequest::update() const {
  return proxy_update(
      pause_key,
      {{"id", id}, {"keyspace", table.schema}, {"table", table.name}, {"partitions", partitions}});
}

bool is_about_proxies(const StoredState& stored) {
  return stored.contains(proxy_key) || stored.contains(pause_key);
}

}  // namespace rowferry
