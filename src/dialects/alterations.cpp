#include "dialects/alterations.h"

#include "dialects/sql.h"

namespace rowferry::sql {

Table with_indexes_not_in(Table table, const Table& other) {
  const auto columns_of = [](const Table& owner, const Index& index) {
    return joined(index.parts, ",", [&](const IndexPart& part) {
      return fmt::format("{} {} {}", owner.columns[part.column].id, part.prefix, part.descending);
    });
  };
  std::erase_if(table.indexes, [&](const Index& index) {
    return std::ranges::any_of(other.indexes, [&](const Index& each) {
      return each.name == index.name && each.unique == index.unique &&
             columns_of(other, each) == columns_of(table, index);
    });
  });
  return table;
}

bool changes_key(const Alteration& alteration) {
  const auto is_same = [&](const IndexPart& was, const IndexPart& now) {
    return alteration.after.counterpart(alteration.before.columns[was.column]) ==
           &alteration.after.columns[now.column];
  };
  return !std::ranges::equal(alteration.before.key.parts, alteration.after.key.parts, is_same);
}

std::vector<std::string> drop_and_rename_columns(const Alteration& alteration) {
  const std::string alter = "ALTER TABLE " + name(alteration.after.name);
  std::vector<std::string> first;
  std::vector<std::string> then;
  for (const Column& column : alteration.before.columns) {
    const Column* const now = alteration.after.counterpart(column);
    if (now == nullptr) first.push_back(alter + " DROP COLUMN " + name(column.name));
    if (now == nullptr || now->name == column.name) continue;
    const std::string aside = name(fmt::format("_rowferry_{}", then.size()));
    first.push_back(fmt::format("{} RENAME COLUMN {} TO {}", alter, name(column.name), aside));
    then.push_back(fmt::format("{} RENAME COLUMN {} TO {}", alter, aside, name(now->name)));
  }
  first.append_range(then);
  return first;
}

}  // namespace rowferry::sql
