// The definitions of the systems that are told of a table in JSON.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "dialects/systems/fabric_mirror.h"
#include "dialects/systems/mongodb.h"

namespace rowferry::systems {
namespace {

using Json = nlohmann::ordered_json;

std::string text_of(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::vector<std::string> mirrored_table(const Table& table) {
  Json metadata = Json::object();
  for (const IndexPart& part : table.key.parts)
    metadata["keyColumns"].push_back(table.columns[part.column].name);
  Json columns = Json::array();
  for (const Column& column : table.columns)
    columns.push_back(
        {{"name", column.name}, {"type", column.native_type}, {"nullable", column.nullable}});
  const std::string schema = table.name.schema.empty() ? "" : table.name.schema + ".schema/";
  return {text_of(
      {{"folder", schema + table.name.name}, {"_metadata.json", metadata}, {"columns", columns}},
      2)};
}

std::vector<std::string> mongodb_collection(const Table& table) {
  Json schema{{"bsonType", "object"}};
  for (const Column& column : table.columns) {
    if (!column.nullable) schema["required"].push_back(column.name);
    schema["properties"][column.name]["bsonType"] =
        column.nullable ? Json::array({column.native_type, "null"}) : Json(column.native_type);
  }
  const std::string database =
      table.name.schema.empty() ? "db" : "db.getSiblingDB(" + text_of(table.name.schema) + ")";
  const std::string name = text_of(table.name.name);
  std::vector<std::string> all{fmt::format("{}.createCollection({}, {})", database, name,
                                           text_of({{"validator", {{"$jsonSchema", schema}}}}, 2))};
  const auto add_index = [&](const Index& index, bool unique) {
    Json fields;
    for (const IndexPart& part : index.parts)
      fields[table.columns[part.column].name] = part.descending ? -1 : 1;
    all.push_back(fmt::format("{}.getCollection({}).createIndex({}, {})", database, name,
                              text_of(fields),
                              text_of({{"name", index.name}, {"unique", unique}})));
  };
  if (!table.is_keyless()) add_index(table.key, true);
  for (const Index& index : table.indexes) add_index(index, index.unique);
  return all;
}

}  // namespace rowferry::systems
