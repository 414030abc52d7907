#include "connectors/lake/iceberg/format.h"

#include <random>

#include "connectors/lake/iceberg/manifests.h"
#include "connectors/lake/json_guard.h"
#include "dialects/systems/spark.h"

namespace rowferry::lake::iceberg {
namespace {

using nlohmann::json;

constexpr auto type_names = std::to_array<TypeName>({{"boolean", "BOOLEAN"},
                                                     {"int", "INT"},
                                                     {"long", "BIGINT"},
                                                     {"float", "FLOAT"},
                                                     {"double", "DOUBLE"},
                                                     {"string", "STRING"},
                                                     {"binary", "BINARY"},
                                                     {"date", "DATE"},
                                                     {"timestamp", "TIMESTAMP_NTZ"},
                                                     {"timestamptz", "TIMESTAMP"}});
constexpr Traits iceberg_traits{systems::iceberg, type_names, true, true, true, "data/"};

// With a log's id, it names a property too, since a snapshot may expire.
constexpr std::string_view mark_prefix = "rowferry.unit.";
// Each commit writes all of them again, so their number is bounded unless the table says.
constexpr std::int64_t most_snapshots = 100;

const json& find_by(const json& items, const char* field, const json& id) {
  const auto found = std::ranges::find(items, id, [&](const json& each) { return each.at(field); });
  return items.at(std::size_t(found - items.begin()));
}

const json& current_schema(const json& metadata) {
  return find_by(metadata.at("schemas"), "schema-id", metadata.at("current-schema-id"));
}

Result<Table> table_in(const json& metadata, const TableName& name) {
  if (metadata.at("format-version") != 2) return cannot_write(name, "it is not of format 2");
  for (const json& spec : metadata.at("partition-specs"))
    if (!spec.at("fields").empty()) return cannot_write(name, "it is partitioned, or has been");
  const json& schema = current_schema(metadata);
  const json key = field_or(schema, "identifier-field-ids", json::array());
  Table table{.name = name, .incarnation = metadata.at("table-uuid")};
  for (const json& field : schema.at("fields")) {
    Column column{field.at("id"), field.at("name"), {}, field.at("required") == false};
    const json& type = field.at("type");
    TRY(iceberg_traits.set_type(column, type.is_string() ? type.get<std::string>() : "", name));
    if (std::ranges::contains(key, field.at("id")))
      table.key.parts.push_back({table.columns.size()});
    table.columns.push_back(std::move(column));
  }
  return table;
}

// A field keeps what users have noted on it in the `old` schema, such as a comment.
json schema_of(const Table& table, int id, const json& old) {
  json schema{{"type", "struct"}, {"schema-id", id}, {"identifier-field-ids", json::array()}};
  for (const Column& column : table.columns) {
    json field = json::object();
    for (const json& was : field_or(old, "fields", json::array()))
      if (was.at("id") == column.id) field = was;
    // A column that is retyped has a new id.
    for (const json& was : field_or(old, "fields", json::array()))
      if (field.empty() && was.at("name") == column.name && was.contains("doc"))
        field["doc"] = was.at("doc");
    field.update({{"id", column.id},
                  {"name", column.name},
                  {"required", !column.nullable},
                  {"type", iceberg_traits.name_of(column.type)}});
    schema["fields"].push_back(std::move(field));
  }
  for (const IndexPart& part : table.key.parts)
    schema["identifier-field-ids"].push_back(table.columns[part.column].id);
  return schema;
}

// Appends the updates that it takes, if any. A catalog would not add a schema that it has had.
json next_schema(const json& metadata, const Edit& edit, json& updates) {
  if (!edit.redefinition) return current_schema(metadata);
  const Table& table = edit.redefinition->second;
  int id = 0;
  for (const json& old : metadata.at("schemas")) {
    id = std::max(id, old.at("schema-id").get<int>() + 1);
    if (schema_of(table, old.at("schema-id"), old) != old) continue;
    updates.push_back({{"action", "set-current-schema"}, {"schema-id", old.at("schema-id")}});
    return old;
  }
  json schema = schema_of(table, id, current_schema(metadata));
  const std::uint32_t last = std::max(metadata.at("last-column-id").get<std::uint32_t>(),
                                      std::ranges::max(table.columns, {}, &Column::id).id);
  updates.push_back({{"action", "add-schema"}, {"schema", schema}, {"last-column-id", last}});
  updates.push_back({{"action", "set-current-schema"}, {"schema-id", -1}});
  return schema;
}

json summary_of(const Snapshot& head, const Edit& edit, const Mark& mark) {
  const char* operation =
      edit.removed.empty() && edit.added_deletes.empty() ? "append" : "overwrite";
  json summary{{"operation", edit.keeps_rows ? "replace" : operation}, {"engine-name", "rowferry"}};
  const auto total = [&](const std::vector<File>& were, const std::vector<File>& added) {
    const auto stays = [&](const File& file) { return !edit.removed.contains(file.path); };
    return std::to_string(std::ranges::count_if(were, stays) + added.size());
  };
  summary["added-data-files"] = std::to_string(edit.added.size());
  summary["total-data-files"] = total(head.files, edit.added);
  summary["total-delete-files"] = total(head.deletes, edit.added_deletes);
  if (!mark.log.empty()) summary[std::string(mark_prefix) + mark.log] = std::to_string(mark.unit);
  return summary;
}

std::int64_t number_property(const json& metadata, const char* name) {
  return parse_number<std::int64_t>(
             field_or(metadata, "properties", json::object()).value(name, ""))
      .value_or(0);
}

// The oldest of our own, once there are too many, unless a tag, a branch or the table's retention
// holds it.
json snapshots_to_expire(const json& metadata) {
  const std::int64_t kept = std::max(
      most_snapshots, number_property(metadata, "history.expire.min-snapshots-to-keep") + 1);
  const std::int64_t age = number_property(metadata, "history.expire.max-snapshot-age-ms");
  json ours = json::array();
  const json refs = field_or(metadata, "refs", json::object());
  const json snapshots = field_or(metadata, "snapshots", json::array());
  std::map<std::int64_t, const json*> by_age;
  for (const json& snapshot : snapshots) {
    const json& id = snapshot.at("snapshot-id");
    const auto holds = [&](const json& ref) { return ref.at("snapshot-id") == id; };
    if (field_or(snapshot, "summary", json::object()).value("engine-name", "") == "rowferry" &&
        std::ranges::none_of(refs, holds))
      by_age[snapshot.at("sequence-number")] = &snapshot;
  }
  if (std::ssize(by_age) + 2 <= kept) return ours;
  const json& oldest = *by_age.begin()->second;
  if (age == 0 || millis_now() - oldest.at("timestamp-ms").get<std::int64_t>() > age)
    ours.push_back(oldest.at("snapshot-id"));
  return ours;
}

std::int64_t random_id() {
  std::random_device random;
  return std::uniform_int_distribution<std::int64_t>(1)(random);
}

class IcebergFormat final : public Format {
 public:
  explicit IcebergFormat(std::unique_ptr<Catalog> catalog) : catalog_(std::move(catalog)) {}

  const Traits& traits() const override { return iceberg_traits; }
  Result<std::optional<Folder>> jobs(bool makes) override { return catalog_->jobs(makes); }

  Result<std::optional<Snapshot>> read(const TableName& name) override {
    return on_metadata(name, [&]() -> Result<std::optional<Snapshot>> {
      last_read_ = TRY(catalog_->load(name));
      if (!last_read_) return std::nullopt;
      const json& metadata = last_read_->metadata;
      Snapshot snapshot{last_read_->folder, TRY(table_in(metadata, name)),
                        metadata.at("last-column-id"), metadata.at("last-sequence-number")};
      snapshot.properties = field_or(metadata, "properties", json::object());
      for (const auto& [property, value] : snapshot.properties)
        if (property.starts_with(mark_prefix))
          snapshot.marks[property.substr(mark_prefix.size())] =
              parse_number<std::int64_t>(value).value_or(0);
      const json id = current_snapshot_id(metadata);
      const json list =
          id.is_null() ? json("")
                       : find_by(metadata.at("snapshots"), "snapshot-id", id).at("manifest-list");
      TRY(manifests_[name].read(list, snapshot));
      return snapshot;
    });
  }

  Result<void> create(const Table& table) override {
    return on_metadata(table.name, [&]() -> Result<void> {
      return TRY(catalog_->create(table.name, schema_of(table, 0, {}))) ? Result<void>()
                                                                        : table_exists(table.name);
    });
  }

  Result<void> drop(const TableName& name) override {
    manifests_.erase(name);
    return catalog_->drop(name);
  }

  Result<bool> commit(const Snapshot& head, const Edit& edit, const Mark& mark) override {
    return on_metadata(edit.name, [&]() -> Result<bool> {
      if (!last_read_) return false;
      return catalog_->commit(edit.name, *last_read_,
                              TRY(updates_for(last_read_->metadata, head, edit, mark)));
    });
  }

 private:
  Result<json> updates_for(const json& metadata, const Snapshot& head, const Edit& edit,
                           const Mark& mark) {
    json updates = json::array();
    const NextSnapshot next{random_id(), head.version + 1, current_snapshot_id(metadata),
                            next_schema(metadata, edit, updates),
                            edit.redefinition ? edit.redefinition->second : head.table};
    json snapshot{{"snapshot-id", next.id},
                  {"sequence-number", next.sequence},
                  {"timestamp-ms",
                   std::max(millis_now(), metadata.at("last-updated-ms").get<std::int64_t>())},
                  {"manifest-list", TRY(manifests_[edit.name].write(head.folder, edit, next))},
                  {"summary", summary_of(head, edit, mark)},
                  {"schema-id", next.schema.at("schema-id")}};
    if (!next.parent_id.is_null()) snapshot["parent-snapshot-id"] = next.parent_id;
    updates.push_back({{"action", "add-snapshot"}, {"snapshot", snapshot}});
    json ref = field_or(field_or(metadata, "refs", {}), "main", json::object());
    ref.update({{"action", "set-snapshot-ref"},
                {"ref-name", "main"},
                {"type", "branch"},
                {"snapshot-id", next.id}});
    updates.push_back(ref);
    if (const json expired = snapshots_to_expire(metadata); !expired.empty())
      updates.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", expired}});
    json properties = edit.properties;
    if (!mark.log.empty())
      properties[std::string(mark_prefix) + mark.log] = std::to_string(mark.unit);
    if (!properties.empty())
      updates.push_back({{"action", "set-properties"}, {"updates", properties}});
    return updates;
  }

  std::unique_ptr<Catalog> catalog_;
  std::optional<Loaded> last_read_;
  std::map<TableName, Manifests> manifests_;
};

}  // namespace

std::unique_ptr<Format> make_format(std::unique_ptr<Catalog> catalog) {
  return std::make_unique<IcebergFormat>(std::move(catalog));
}

}  // namespace rowferry::lake::iceberg
