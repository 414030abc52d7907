#pragma once

#include <nlohmann/json.hpp>

#include "connectors/lake/format.h"
#include "connectors/lake/json_guard.h"

namespace rowferry::lake::iceberg {

struct Loaded {
  nlohmann::json metadata;
  Folder folder;                 // The table's location.
  std::int64_t file_number = 0;  // Of the metadata, where there is no server.
};

// Knows each table's current metadata, and swaps it for the next. Its functions may throw
// nlohmann's exceptions. As for Format, `jobs` may be called at any time.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual Result<std::optional<Folder>> jobs(bool makes) = 0;
  virtual Result<std::optional<Loaded>> load(const TableName& name) = 0;
  // False if it is there.
  virtual Result<bool> create(const TableName& name, const nlohmann::json& schema) = 0;
  virtual Result<void> drop(const TableName& name) = 0;
  // `updates` are as the REST protocol has them. False if `base` is no longer current.
  virtual Result<bool> commit(const TableName& name, const Loaded& base,
                              const nlohmann::json& updates) = 0;
};

// Each table's folder has metadata/vN.metadata.json, as in Iceberg's Hadoop catalog.
std::unique_ptr<Catalog> path_catalog(Warehouse warehouse);
Result<std::unique_ptr<Catalog>> open_rest_catalog(const std::string& url,
                                                   const std::stop_token& stop);

// Null before the first commit.
inline nlohmann::json current_snapshot_id(const nlohmann::json& metadata) {
  const nlohmann::json id = field_or(metadata, "current-snapshot-id", -1);
  return id == -1 ? nlohmann::json() : id;
}

}  // namespace rowferry::lake::iceberg
