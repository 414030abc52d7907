#include "bigtable/schema/entries.h"

#include "state/stored_json.h"

namespace rowferry::bigtable {
namespace {

using nlohmann::json;

json to_json(const TableEntry& table) {
  const cql::TableDefinition& definition = table.definition;
  json columns = json::array();
  for (const cql::ColumnDefinition& column : definition.columns)
    columns.push_back({{"name", column.name}, {"type", column.type}, {"static", column.is_static}});
  json descending = json::array();
  for (const cql::Ordering& order : definition.order)
    if (order.descending) descending.push_back(order.column);
  return {{"layout", name_of(table.layout)},
          {"table", table.id},
          {"uuid", table.uuid},
          {"family", table.family},
          {"columns", columns},
          {"key", definition.key},
          {"partition_parts", definition.partition_parts},
          {"descending", descending},
          {"options", definition.options},
          {"qualifiers", table.qualifiers},
          {"retired", table.retired},
          {"big_endian_keys", table.has_big_endian_keys}};
}

Result<TableEntry> table_in(const json& stored) {
  const std::optional<Layout> layout = layout_named(stored.at("layout").get<std::string>());
  if (!layout) return fail(Fault::corrupt, "a table has a layout that is not known");
  TableEntry table{.layout = *layout,
                   .id = stored.at("table"),
                   .uuid = stored.at("uuid"),
                   .family = stored.at("family"),
                   .qualifiers = stored.at("qualifiers"),
                   .retired = stored.at("retired"),
                   .has_big_endian_keys = stored.at("big_endian_keys")};
  cql::TableDefinition& definition = table.definition;
  for (const json& column : stored.at("columns"))
    definition.columns.push_back({column.at("name"), column.at("type"), column.at("static")});
  stored.at("key").get_to(definition.key);
  stored.at("partition_parts").get_to(definition.partition_parts);
  for (const json& column : stored.at("descending")) definition.order.push_back({column, true});
  stored.at("options").get_to(definition.options);
  if (definition.partition_parts == 0 || definition.partition_parts > definition.key.size())
    return fail(Fault::corrupt, "a table has no partition key");
  return table;
}

}  // namespace

std::string to_document(const TableEntry& table) { return dump_lenient(to_json(table)); }

std::string to_document(const KeyspaceEntry& keyspace) {
  json document{{"format", format_version},
                {"options", keyspace.options},
                {"types", json::object()},
                {"tables", json::object()}};
  for (const auto& [name, type] : keyspace.types)
    document["types"][name] = {{"names", type.field_names}, {"types", type.field_types}};
  for (const auto& [name, table] : keyspace.tables) document["tables"][name] = to_json(table);
  return dump_lenient(document);
}

Result<KeyspaceEntry> from_document(std::string_view document) try {
  const json stored = parse_stored(document);
  if (const int format = stored.at("format"); format > format_version) {
    return fail(Fault::unsafe, "its schema has format {}, and this rowferry knows {}", format,
                format_version)
        .hint("use a newer rowferry");
  }
  KeyspaceEntry keyspace{stored.at("options")};
  for (const auto& [name, type] : stored.at("types").items())
    keyspace.types[name] = {type.at("names"), type.at("types")};
  for (const auto& [name, table] : stored.at("tables").items())
    keyspace.tables[name] = TRY(table_in(table));
  return keyspace;
} catch (const json::exception& problem) {
  return fail(Fault::corrupt, "its schema is damaged: {}", problem.what());
}

}  // namespace rowferry::bigtable
