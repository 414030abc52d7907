#include "connectors/lake/iceberg/catalog.h"

namespace rowferry::lake::iceberg {
namespace {

using nlohmann::json;

constexpr std::string_view hint = "metadata/version-hint.text";
constexpr std::size_t longest_metadata_log = 100;  // Iceberg's default.

std::string metadata_file(std::int64_t number) {
  return fmt::format("metadata/v{}.metadata.json", number);
}

void remove_snapshots(const json& ids, json& metadata) {
  const auto is_removed = [&](const json& each) {
    return std::ranges::contains(ids, each.at("snapshot-id"));
  };
  std::erase_if(metadata["snapshots"].get_ref<json::array_t&>(), is_removed);
  // A history with a gap would tell of the wrong snapshot for a time in it.
  auto& history = metadata["snapshot-log"].get_ref<json::array_t&>();
  history.erase(history.begin(), std::find_if(history.rbegin(), history.rend(), is_removed).base());
}

void apply(const json& update, json& metadata) {
  const json& action = update.at("action");
  if (action == "add-schema") {
    metadata["schemas"].push_back(update.at("schema"));
    metadata["last-column-id"] = update.at("last-column-id");
  } else if (action == "set-current-schema") {
    const json& id = update.at("schema-id");
    metadata["current-schema-id"] = id == -1 ? metadata["schemas"].back().at("schema-id") : id;
  } else if (action == "add-snapshot") {
    const json& snapshot = update.at("snapshot");
    metadata["snapshots"].push_back(snapshot);
    metadata["last-sequence-number"] = snapshot.at("sequence-number");
    metadata["last-updated-ms"] = snapshot.at("timestamp-ms");
  } else if (action == "set-snapshot-ref") {
    const json& id = update.at("snapshot-id");
    metadata["current-snapshot-id"] = metadata["refs"]["main"]["snapshot-id"] = id;
    metadata["refs"]["main"]["type"] = "branch";
    metadata["snapshot-log"].push_back(
        {{"snapshot-id", id}, {"timestamp-ms", metadata["last-updated-ms"]}});
  } else if (action == "remove-snapshots") {
    remove_snapshots(update.at("snapshot-ids"), metadata);
  } else {
    metadata["properties"].update(update.at("updates"));
  }
}

class PathCatalog final : public Catalog {
 public:
  explicit PathCatalog(Warehouse warehouse) : warehouse_(std::move(warehouse)) {}

  Result<std::optional<Folder>> jobs(bool /*makes*/) override { return warehouse_.jobs(); }

  // The hint is written after the commit, and so may be behind.
  Result<std::optional<Loaded>> load(const TableName& name) override {
    const Folder folder = warehouse_.of(name);
    std::int64_t number =
        parse_number<std::int64_t>(TRY(folder.read(hint)).value_or("")).value_or(0);
    while (TRY(folder.has(metadata_file(number + 1)))) ++number;
    if (number == 0)
      return warehouse_.check_vacant(name, "Iceberg").transform([] { return std::nullopt; });
    return Loaded{json::parse(TRY(folder.read_required(metadata_file(number)))), folder, number};
  }

  Result<bool> create(const TableName& name, const json& schema) override {
    if (TRY(load(name))) return false;
    const Folder folder = warehouse_.of(name);
    return publish(folder, 1,
                   {{"format-version", 2},
                    {"table-uuid", random_uuid()},
                    {"location", folder.location()},
                    {"last-sequence-number", 0},
                    {"last-updated-ms", millis_now()},
                    {"last-column-id", schema.at("fields").size()},
                    {"current-schema-id", 0},
                    {"schemas", json::array({schema})},
                    {"default-spec-id", 0},
                    {"partition-specs", R"([{"spec-id": 0, "fields": []}])"_json},
                    {"last-partition-id", 999},
                    {"default-sort-order-id", 0},
                    {"sort-orders", R"([{"order-id": 0, "fields": []}])"_json},
                    {"properties", json::object()}});
  }

  Result<void> drop(const TableName& name) override { return warehouse_.of(name).remove_all(); }

  Result<bool> commit(const TableName& /*name*/, const Loaded& base, const json& updates) override {
    json metadata = base.metadata;
    json& earlier = metadata["metadata-log"];
    earlier.push_back({{"metadata-file", base.folder.location(metadata_file(base.file_number))},
                       {"timestamp-ms", base.metadata.at("last-updated-ms")}});
    if (earlier.size() > longest_metadata_log) earlier.erase(0);
    for (const json& update : updates) apply(update, metadata);
    return publish(base.folder, base.file_number + 1, metadata);
  }

 private:
  static Result<bool> publish(const Folder& folder, std::int64_t number, const json& metadata) {
    if (!TRY(folder.create(metadata_file(number), metadata.dump()))) return false;
    TRY(folder.replace(hint, std::to_string(number)));
    return true;
  }

  Warehouse warehouse_;
};

}  // namespace

std::unique_ptr<Catalog> path_catalog(Warehouse warehouse) {
  return std::make_unique<PathCatalog>(std::move(warehouse));
}

}  // namespace rowferry::lake::iceberg
