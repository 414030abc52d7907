#include "proxy/dual/remembered.h"

#include "state/stored_json.h"

namespace rowferry::proxy {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Route, primary, writes_both, is_lenient, has_left_origin, wanted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Remembered, keyspace, route, cluster_name, datacenter,
                                   partitioner, major_version, protocol_version)

void Remembered::learn(Role role, const cql::Cluster& cluster) {
  if (cluster.major_version < 4 || cluster.endpoint.protocol_version == 4) protocol_version = 4;
  if (role != Role::origin) return;
  cluster_name = cluster.name;
  datacenter = cluster.endpoint.local_datacenter;
  partitioner = cluster.partitioner.least() == cql::Partitioner().least() ? "Murmur3Partitioner"
                                                                          : "RandomPartitioner";
  major_version = cluster.major_version;
}

Result<std::optional<Remembered>> Remembered::read(Journal& journal) try {
  const std::string stored = TRY(journal.setting("proxy"));
  if (stored.empty()) return std::nullopt;
  return parse_stored(stored).get<Remembered>();
} catch (const nlohmann::json::exception& problem) {
  return fail(Fault::corrupt, "the proxy's stored settings are damaged: {}", problem.what());
}

Result<void> Remembered::write(Journal& journal) const {
  return journal.set("proxy", dump_lenient(nlohmann::json(*this)));
}

}  // namespace rowferry::proxy
