#include "formats/mysql/ddl/indexes.h"

#include "formats/mysql/ddl/columns.h"

namespace rowferry::mysql::ddl {
namespace {

using Sort = IndexDefinition::Sort;

Result<void> read_index_body(TokenReader& in, IndexDefinition index, TableDefinition& table) {
  if (in.accept("USING")) in.take();
  const Sort declared = index.sort;
  if (const auto key = table.find_index("PRIMARY");
      declared == Sort::primary && key != table.indexes.end() && !key->is_older)
    return in.error("the table already has a primary key");
  TRY(in.list([&]() -> Result<void> {
    if (in.peek().is("(")) {
      index.sort = Sort::other;
      return in.skip_item();
    }
    IndexDefinition::Part& part = index.parts.emplace_back(TRY(in.name("a column's name")));
    if (in.accept("(")) {
      part.prefix = TRY(in.count());
      TRY(in.expect(")"));
    }
    part.descending = in.accept("DESC");
    in.accept("ASC");
    if (in.accept_all({"WITHOUT", "OVERLAPS"})) index.sort = Sort::other;
    return {};
  }));
  if (declared == Sort::foreign_key) {
    TRY(in.expect("REFERENCES"));
    const std::string constraint = std::exchange(index.reference, TRY(read_parent(in))).name;
    index.reference.name = constraint;
  }
  table.add_index(std::move(index));
  while (!in.at_item_end()) {
    if (in.accept_any({"VISIBLE", "INVISIBLE", "IGNORED"}) || in.accept_all({"NOT", "IGNORED"}))
      continue;
    const bool is_known =
        in.accept_all({"WITH", "PARSER"}) ||
        in.accept_any({"USING", "COMMENT", "KEY_BLOCK_SIZE", "ALGORITHM", "LOCK"});
    TokenReader ahead = in;
    if (!is_known) ahead.take();
    if (!ahead.accept("=") && !is_known) break;
    in = ahead;
    in.take();
  }
  return {};
}

}  // namespace

bool sees_constraint(const TokenReader& in) {
  if (in.sees_any({"CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT", "SPATIAL",
                   "FOREIGN", "CHECK"}))
    return true;
  // These are not reserved, and may name a column.
  if (!in.sees_any({"PERIOD", "VECTOR"})) return false;
  TokenReader ahead = in;
  ahead.take();
  return ahead.sees_any({"FOR", "INDEX", "KEY"});
}

Result<void> read_constraint(TokenReader& in, TableDefinition& table) {
  IndexDefinition index;
  if (in.accept("CONSTRAINT") && !in.sees_any({"PRIMARY", "UNIQUE", "FOREIGN", "CHECK"}))
    index.name = index.reference.name = TRY(in.name("a constraint's name"));
  if (in.accept("CHECK")) return read_check(in, table);
  if (in.accept("PERIOD")) return in.skip_item();
  for (const auto& [word, sort] : {std::pair{"PRIMARY", Sort::primary},
                                   {"UNIQUE", Sort::unique},
                                   {"FOREIGN", Sort::foreign_key},
                                   {"FULLTEXT", Sort::other},
                                   {"SPATIAL", Sort::other},
                                   {"VECTOR", Sort::other}})
    if (in.accept(word)) index.sort = sort;
  in.accept_any({"KEY", "INDEX"});
  const bool may_be_there = in.accept_if_not_exists();
  if (!in.sees_any({"(", "USING"})) {
    std::string name = TRY(in.name("an index's name"));
    if (index.reference.name.empty() && in.mode().mariadb) index.reference.name = name;
    if (index.name.empty() || index.sort != Sort::foreign_key) index.name = std::move(name);
  }
  if (may_be_there && table.find_index(index.name) != table.indexes.end()) return in.skip_item();
  return read_index_body(in, std::move(index), table);
}

Result<void> read_index(TokenReader& in,
                        const std::function<Result<TableDefinition*>()>& take_table) {
  IndexDefinition index{in.peek().is("INDEX") ? Sort::plain : Sort::other};
  if (in.accept("UNIQUE")) index.sort = Sort::unique;
  in.accept_any({"FULLTEXT", "SPATIAL", "VECTOR"});
  TRY(in.expect("INDEX"));
  const bool may_be_there = in.accept_if_not_exists();
  index.name = TRY(in.name("an index's name"));
  if (in.accept("USING")) in.take();
  TRY(in.expect("ON"));
  TableDefinition& table = *TRY(take_table());
  if (const auto namesake = table.find_index(index.name); namesake != table.indexes.end()) {
    if (may_be_there) return in.skip_item();
    table.indexes.erase(namesake);  // OR REPLACE.
  }
  return read_index_body(in, std::move(index), table);
}

Result<void> drop_index(const TokenReader& in, const Token& name, bool may_be_missing,
                        TableDefinition& table) {
  const auto index = table.find_index(name.text);
  if (index != table.indexes.end()) {
    table.indexes.erase(index);
  } else if (!may_be_missing &&
             !std::ranges::contains(table.indexes, Sort::foreign_key, &IndexDefinition::sort)) {
    return in.error(name, fmt::format("there is no index '{}'", name.text));
  }
  return {};
}

}  // namespace rowferry::mysql::ddl
