#include "mapping/names.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <cctype>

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
  const std::string whole = name;
  const std::size_t most =
      what_ == NameOf::column ? dialect_->max_column_name_bytes : dialect_->max_name_bytes;
  std::string stem = whole;
  if (what_ != NameOf::column && dialect_->table_names_are_words)
    std::ranges::replace_if(
        stem, [](char letter) { return std::isalnum(std::uint8_t(letter)) == 0; }, '_');
  for (std::uint32_t attempt = 0;
       (attempt == 0 && stem != whole) || name.size() > most || taken_.contains(folded(name));
       ++attempt) {
    const std::string ending = fmt::format("_{:08x}", XXH32(whole.data(), whole.size(), attempt));
    name = std::string(first_bytes(stem, most - ending.size())) + ending;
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
  const auto renaming = renamed_.find(source.schema);
  const std::string& wanted = renaming == renamed_.end() ? source.schema : renaming->second;
  if (!dialect_.has_schemas) {
    const bool at_home = source.schema == home_schema_;
    return {"", scope("").assign(at_home ? source.name : wanted + "_" + source.name)};
  }
  const std::string schema = NameScope(dialect_, NameOf::schema).assign(wanted);
  return {schema, scope(schema).assign(source.name)};
}

std::string TableNames::assign_index(const TableName& target, std::string_view index) {
  return scope(target.schema).assign(fmt::format("{}_{}", target.name, index));
}

}  // namespace rowferry
