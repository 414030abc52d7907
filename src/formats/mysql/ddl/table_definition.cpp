#include "formats/mysql/ddl/table_definition.h"

#include "formats/mysql/definitions.h"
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

void TableDefinition::rename_in_indexes(std::string_view column, const std::string& name) {
  for (IndexDefinition& index : indexes)
    for (IndexDefinition::Part& part : index.parts)
      if (equal_ignoring_case(part.column, column)) part.column = name;
}

void TableDefinition::drop_from_indexes(std::string_view column) {
  const auto is_it = [&](const auto& part) { return equal_ignoring_case(part.column, column); };
  for (IndexDefinition& index : indexes) std::erase_if(index.parts, is_it);
  std::erase_if(indexes,
                [](auto& index) { return index.parts.empty() && index.sort != Sort::other; });
}

Result<Table> TableDefinition::to_table(const TableName& name, LeftBehind& left_behind) const {
  Table table{.name = name, .has_snapshots = engine == "innodb" || engine == "rocksdb"};
  const auto leave = [&](const std::string& sort, const std::string& part) {
    left_behind[sort].push_back(name.text() + (part.empty() ? "" : "." + part));
  };
  for (const std::string& sort : extras) leave(sort, "");
  for (const ColumnDefinition& column : columns) {
    const std::optional<Type> type = parse_column_type(column.type, column.encoding.charset);
    if (!type)
      return fail(Fault::usage, "rowferry does not know the type {} of {}", column.type,
                  column.name);
    const bool has_text = is_textual(type->kind) && type->kind != Kind::json;
    const Encoding own = has_text ? column.encoding : Encoding();
    table.columns.push_back(
        {column.id, column.name, *type, column.nullable, column.type, own.charset, own.collation});
    for (const std::string& sort : column.extras) leave(sort, column.name);
    if (!type->labels.empty()) leave("ENUM and SET rules", column.name);
    if (has_text && (own.collation.empty() || own.collation.ends_with("_ci")))
      leave("case-insensitive collations", column.name);
  }
  std::vector<IndexDefinition> ordered = indexes;
  std::ranges::stable_sort(ordered, {}, &IndexDefinition::sort);
  for (const IndexDefinition& definition : ordered) {
    if (definition.sort == Sort::other) {
      leave("full-text, spatial and expression indexes", definition.name);
      continue;
    }
    const Index index = TRY(resolved(definition, table));
    if (definition.sort == Sort::foreign_key) leave("foreign keys", index.name);
    if (definition.sort != Sort::foreign_key ||
        std::ranges::none_of(table.indexes, [&](const Index& each) { return serves(each, index); }))
      table.indexes.push_back(index);
  }
  choose_key(table);
  return table;
}

}  // namespace rowferry::mysql::ddl
