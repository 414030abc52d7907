#include "mapping/names.h"

#include <fmt/format.h>
#include <xxhash.h>

#include "model/text.h"

namespace rowferry {

std::string NameScope::folded(std::string_view name) const {
  return dialect_->names_ignore_case ? lower_case(name) : std::string(name);
}

void NameScope::reserve(std::string_view name) { taken_.insert(folded(name)); }

std::string NameScope::assign(std::string_view wanted) {
  std::string name(wanted);
  // Some reservations are of a prefix, so the change goes in front.
  while (dialect_->is_reserved(what_, name)) name.insert(0, "_");
  const std::string stem = name;
  for (std::uint32_t attempt = 0;
       name.size() > dialect_->max_name_bytes || taken_.contains(folded(name)); ++attempt) {
    const std::string ending = fmt::format("_{:08x}", XXH32(stem.data(), stem.size(), attempt));
    name = std::string(first_bytes(stem, dialect_->max_name_bytes - ending.size())) + ending;
  }
  reserve(name);
  return name;
}

NameScope& TableNames::scope(const std::string& schema) {
  return scopes_.try_emplace(schema, dialect_, NameOf::relation).first->second;
}

void TableNames::reserve(const Table& target) {
  NameScope& names = scope(target.name.schema);
  names.reserve(target.name.name);
  names.reserve(target.key.name);
  for (const Index& index : target.indexes) names.reserve(index.name);
}

TableName TableNames::assign(const TableName& source) {
  if (!dialect_.has_schemas) {
    const bool at_home = source.schema == home_schema_;
    return {"", scope("").assign(at_home ? source.name : source.schema + "_" + source.name)};
  }
  const std::string schema = NameScope(dialect_, NameOf::schema).assign(source.schema);
  return {schema, scope(schema).assign(source.name)};
}

std::string TableNames::assign_index(const TableName& target, std::string_view index) {
  return scope(target.schema).assign(fmt::format("{}_{}", target.name, index));
}

}  // namespace rowferry
