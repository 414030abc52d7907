#include "formats/mysql/ddl/table_definition.h"

#include "formats/mysql/definitions.h"
#include "model/extras.h"
#include "model/text.h"

namespace rowferry::mysql::ddl {
namespace {

using Sort = IndexDefinition::Sort;

Result<Index> resolved(const IndexDefinition& definition, const Table& table) {
  Index index{definition.name, definition.sort <= Sort::unique};
  for (const auto& [name, prefix, descending] : definition.parts) {
    const auto column = std::ranges::find_if(
        table.columns, [&](const Column& each) { return equal_ignoring_case(each.name, name); });
    if (column == table.columns.end())
      return fail(Fault::usage, "its index {} names no column '{}'", definition.name, name);
    index.parts.push_back({std::size_t(column - table.columns.begin()),
                           prefix == column->type.size ? 0 : prefix, descending});
  }
  return index;
}

// A foreign key gets an index unless one begins with its columns.
bool serves(const Index& index, const Index& foreign_key) {
  const auto same = [](IndexPart left, IndexPart right) {
    return left.column == right.column && left.prefix == 0;
  };
  return std::ranges::mismatch(index.parts, foreign_key.parts, same).in2 == foreign_key.parts.end();
}

void add_reference(Reference reference, const Index& index, Table& table) {
  if (reference.parent.schema.empty()) reference.parent.schema = table.name.schema;
  reference.columns.clear();
  for (const IndexPart& part : index.parts)
    reference.columns.push_back(table.columns[part.column].name);
  if (reference.name.empty()) {
    const std::string stem = table.name.name + "_ibfk_";
    unsigned last = 0;
    for (const Reference& other : table.references) {
      if (other.name.starts_with(stem))
        last = std::max(last, parse_number<unsigned>(other.name.substr(stem.size())).value_or(0));
    }
    reference.name = stem + std::to_string(last + 1);
  }
  table.references.push_back(std::move(reference));
}

void choose_key(Table& table) {
  std::ranges::sort(table.indexes, {}, &Index::name);
  auto key = std::ranges::find(table.indexes, "PRIMARY", &Index::name);
  if (key == table.indexes.end()) {
    key = std::ranges::find_if(table.indexes, [&](const Index& index) {
      return index.unique && std::ranges::none_of(index.parts, [&](const IndexPart& part) {
               return table.columns[part.column].nullable;
             });
    });
  }
  if (key == table.indexes.end()) return;
  table.key = *key;
  table.indexes.erase(key);
  for (const IndexPart& part : table.key.parts) table.columns[part.column].nullable = false;
}

}  // namespace

Encoding Encoding::within(const Encoding& outer) const {
  if (!charset.empty()) return *this;
  if (collation.empty()) return outer;
  return {collation.substr(0, collation.find('_')), collation};
}

std::vector<ColumnDefinition>::iterator TableDefinition::find_column(std::string_view name) {
  return std::ranges::find_if(columns,
                              [&](auto& each) { return equal_ignoring_case(each.name, name); });
}

std::vector<IndexDefinition>::iterator TableDefinition::find_index(std::string_view name) {
  return std::ranges::find_if(indexes, [&](const IndexDefinition& each) {
    return each.sort != Sort::foreign_key && equal_ignoring_case(each.name, name);
  });
}

void TableDefinition::add_index(IndexDefinition index) {
  if (index.sort == Sort::primary) index.name = "PRIMARY";
  if (index.name.empty()) {
    const std::string stem = index.parts.empty() ? "functional_index" : index.parts[0].column;
    index.name = stem;
    for (int n = 2; find_index(index.name) != indexes.end(); ++n)
      index.name = fmt::format("{}_{}", stem, n);
  }
  indexes.push_back(std::move(index));
}

void TableDefinition::begin_alteration() {
  for (ColumnDefinition& column : columns) column.former_name = column.name;
  for (IndexDefinition& index : indexes) index.is_older = true;
}

void TableDefinition::end_alteration() {
  for (IndexDefinition& index : indexes) {
    if (!std::exchange(index.is_older, false)) continue;
    for (IndexDefinition::Part& part : index.parts) {
      auto column = std::ranges::find_if(
          columns, [&](auto& each) { return equal_ignoring_case(each.former_name, part.column); });
      // A column that is dropped and added again stays in its indexes.
      if (column == columns.end()) column = find_column(part.column);
      const bool stays =
          column != columns.end() &&
          (column->former_name.empty() || equal_ignoring_case(column->former_name, part.column));
      part.column = stays ? column->name : "";
    }
    std::erase_if(index.parts, [](const auto& part) { return part.column.empty(); });
  }
  std::erase_if(indexes,
                [](auto& index) { return index.parts.empty() && index.sort != Sort::other; });
}

TableDefinition TableDefinition::of(const Table& table) {
  const auto value_of = [&](const char* key) {
    return table.traits.contains(key) ? table.traits.at(key) : "";
  };
  TableDefinition definition{
      .encoding = Encoding{value_of(trait::charset), value_of(trait::collation)}.within({}),
      .engine = table.has_snapshots ? "innodb" : "myisam",
      .is_opaque =
          table.traits.contains(trait::row_end) || table.traits.contains(trait::is_sketch)};
  for (const Column& column : table.columns) {
    definition.columns.push_back({column.id,
                                  column.name,
                                  column.native_type,
                                  {column.charset, column.collation},
                                  column.nullable,
                                  {},
                                  Default::of(table, column)});
    definition.next_column_id = std::max(definition.next_column_id, column.id + 1);
  }
  const auto add = [&](const Index& index) {
    const Sort sort = index.unique ? Sort::unique : Sort::plain;
    IndexDefinition& added =
        definition.indexes.emplace_back(index.name == "PRIMARY" ? Sort::primary : sort, index.name);
    for (const auto& [column, prefix, descending] : index.parts)
      added.parts.push_back({table.columns[column].name, prefix, descending});
  };
  if (!table.is_keyless()) add(table.key);
  std::ranges::for_each(table.indexes, add);
  for (const Reference& reference : table.references) {
    IndexDefinition key{.sort = Sort::foreign_key, .name = reference.name, .reference = reference};
    for (const std::string& column : reference.columns) key.parts.push_back({column});
    definition.indexes.push_back(std::move(key));
  }
  for (const auto& [key, value] : table.traits) {
    if (key.starts_with(trait::other_index))
      definition.indexes.push_back({Sort::other, key.substr(key.find('/') + 1)});
  }
  return definition;
}

Result<Table> TableDefinition::to_table(const TableName& name, LeftBehind& left_behind) const {
  Table table{.name = name, .has_snapshots = engine == "innodb" || engine == "rocksdb"};
  table.traits = {{trait::charset, encoding.charset}, {trait::collation, encoding.collation}};
  const auto leave = [&](const std::string& sort, const std::string& part) {
    left_behind[sort].push_back(name.text() + (part.empty() ? "" : "." + part));
  };
  for (const std::string& sort : extras) leave(sort, "");
  for (const ColumnDefinition& column : columns) {
    const std::optional<Type> type = parse_column_type(column.type, column.encoding.charset);
    if (!type)
      return fail(Fault::usage, "rowferry does not know the type {} of {}", column.type,
                  column.name);
    const bool has_text = has_letters(type->kind);
    const Encoding own = has_text ? column.encoding : Encoding();
    table.columns.push_back(
        {column.id, column.name, *type, column.nullable, column.type, own.charset, own.collation});
    column.initial.store(table.columns.back(), table);
    for (const std::string& sort : column.extras) leave(sort, column.name);
    if (!type->labels.empty()) leave(extra::label_rules, column.name);
    if (has_text && (own.collation.empty() || own.collation.ends_with("_ci")))
      leave(extra::collations, column.name);
  }
  std::vector<IndexDefinition> ordered = indexes;
  std::ranges::stable_sort(ordered, {}, &IndexDefinition::sort);
  for (const IndexDefinition& definition : ordered) {
    if (definition.sort == Sort::other) {
      leave("full-text, spatial and expression indexes", definition.name);
      table.traits[trait::other_index + definition.name] = "";
      continue;
    }
    const Index index = TRY(resolved(definition, table));
    if (definition.sort == Sort::foreign_key) {
      add_reference(definition.reference, index, table);
      leave(extra::foreign_keys, table.references.back().name);
    }
    if (definition.sort != Sort::foreign_key ||
        std::ranges::none_of(table.indexes, [&](const Index& each) { return serves(each, index); }))
      table.indexes.push_back(index);
  }
  choose_key(table);
  return table;
}

}  // namespace rowferry::mysql::ddl
