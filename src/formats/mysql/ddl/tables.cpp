#include "formats/mysql/ddl/tables.h"

#include <set>

#include "formats/mysql/ddl/columns.h"
#include "model/extras.h"

namespace rowferry::mysql::ddl {
namespace {

using Sort = IndexDefinition::Sort;

constexpr std::size_t max_columns = 4096;

// False if none comes next.
Result<bool> read_option(TokenReader& in, TableDefinition& table) {
  in.accept("DEFAULT");
  if (Encoding given; TRY(read_encoding(in, given))) {
    table.encoding = given.within({});
    return true;
  }
  if (in.accept_all({"PARTITION", "BY"})) {
    table.extras.emplace_back("partitioning");
    while (!in.at_statement_end() && !in.sees_any({"AS", "SELECT"})) TRY(in.skip_one());
    return true;
  }
  if (in.accept_all({"WITH", "SYSTEM", "VERSIONING"})) {
    table.extras.emplace_back("row history");
    table.is_opaque = true;
    return true;
  }
  if (in.accept_all({"START", "TRANSACTION"})) return true;  // As CREATE ... SELECT is logged.
  // An engine may have options of its own, so any name will do that has an = after it.
  TokenReader ahead = in;
  const Token option = ahead.take();
  const bool is_known =
      ahead.accept("DIRECTORY") ||
      in.sees_any({"ENGINE", "COMMENT", "AUTO_INCREMENT", "ROW_FORMAT", "TABLESPACE", "STORAGE",
                   "KEY_BLOCK_SIZE", "MAX_ROWS", "MIN_ROWS", "AVG_ROW_LENGTH", "CHECKSUM",
                   "PACK_KEYS", "COMPRESSION", "ENCRYPTION", "ALGORITHM", "LOCK"});
  if (!option.is_name() || (!ahead.accept("=") && !is_known)) return false;
  in = ahead;
  if (in.at_item_end()) return in.expected("the option's value");
  if (option.is("ENGINE")) {
    table.engine = lower_case(in.peek().text);
    table.is_opaque |= !in.sees_any({"InnoDB", "MyISAM", "Aria", "RocksDB", "MEMORY", "HEAP"}) &&
                       table.engine != "innodb";
  }
  if (option.is("SEQUENCE")) table.is_opaque = true;
  if (option.is("COMMENT") && !in.peek().text.empty()) table.extras.emplace_back(extra::comments);
  TRY(in.skip_one());
  return true;
}

class Alteration {
 public:
  Alteration(TokenReader& in, TableDefinition& table) : in_(in), table_(table) {}

  // A column or a constraint.
  Result<void> add() {
    if (sees_constraint(in_)) return read_constraint(in_, table_);
    const bool may_be_there = in_.accept_if_not_exists();
    const Token start = in_.peek();
    if (const auto namesake = table_.find_column(start.text); namesake != table_.columns.end()) {
      if (may_be_there) return in_.skip_item();
      // A later clause may drop or rename an older one.
      if (namesake->former_name.empty())
        return in_.error(fmt::format("there is already a column '{}'", start.text));
    }
    if (table_.columns.size() == max_columns) return in_.error("MySQL allows 4096 columns");
    ColumnDefinition column = TRY(read_column(in_, table_));
    column.id = table_.next_column_id++;
    return place(std::move(column), table_.columns.size());
  }

  Result<void> any(std::string_view database, std::optional<TableName>& new_name) {
    if (in_.accept("ADD")) return add_some();
    if (in_.accept("DROP")) return drop();
    if (in_.sees_any({"MODIFY", "CHANGE"})) return change(in_.take().is("CHANGE"));
    if (in_.accept("RENAME")) return rename(database, new_name);
    if (in_.accept_all({"CONVERT", "TO"})) return convert();
    if (in_.accept("ALTER")) return alter_default();
    // These change no column, key or index that we keep.
    if (in_.sees_any({"DISABLE", "ENABLE", "FORCE", "WITHOUT"})) return in_.skip_item();
    const bool moves_rows =
        in_.sees_any({"DISCARD", "IMPORT", "TRUNCATE", "EXCHANGE", "REPAIR", "CONVERT"});
    if (moves_rows || in_.sees_any({"ORDER", "COALESCE", "REORGANIZE", "ANALYZE", "CHECK",
                                    "OPTIMIZE", "REBUILD", "REMOVE"})) {
      table_.has_lost_rows |= moves_rows;
      in_.skip_statement();
      return {};
    }
    if (!TRY(read_option(in_, table_))) return in_.expected("a change to the table");
    while (TRY(read_option(in_, table_))) {
    }
    return {};
  }

 private:
  Result<std::size_t> existing_column(bool by_former_name = true) {
    const Token name = in_.peek();
    TRY(in_.name("a column's name"));
    auto found = std::ranges::find_if(table_.columns, [&](const ColumnDefinition& each) {
      return by_former_name && equal_ignoring_case(each.former_name, name.text);
    });
    if (found == table_.columns.end()) found = table_.find_column(name.text);
    if (found != table_.columns.end()) return std::size_t(found - table_.columns.begin());
    return in_.error(name, fmt::format("there is no column '{}'", name.text));
  }

  Result<void> alter_default() {
    if (in_.sees_any({"INDEX", "KEY", "CHECK", "CONSTRAINT"})) return in_.skip_item();
    in_.accept("COLUMN");
    if (is_missing_and_may_be()) return in_.skip_item();
    Default& initial = table_.columns[TRY(existing_column())].initial;
    if (in_.accept_all({"SET", "DEFAULT"})) initial = TRY(Default::read(in_));
    if (in_.accept_all({"DROP", "DEFAULT"})) initial = {Default::unknown};
    return in_.skip_item();
  }

  bool is_missing_and_may_be() {
    return in_.accept_if_exists() && table_.find_column(in_.peek().text) == table_.columns.end();
  }

  Result<void> place(ColumnDefinition column, std::size_t position) {
    if (in_.accept("FIRST")) position = 0;
    if (in_.accept("AFTER")) position = TRY(existing_column(false)) + 1;
    table_.columns.insert(table_.columns.begin() + std::ptrdiff_t(position), std::move(column));
    return {};
  }

  bool accept_versioning() {
    const bool found = in_.accept_all({"SYSTEM", "VERSIONING"});
    table_.is_opaque |= found;
    return found;
  }

  Result<void> add_some() {
    if (accept_versioning() || in_.sees_any({"PARTITION"})) return in_.skip_item();
    in_.accept("COLUMN");
    return in_.peek().is("(") ? in_.list([&] { return add(); }) : add();
  }

  Result<void> drop() {
    if (in_.accept("PARTITION")) {
      table_.has_lost_rows = true;
      in_.skip_statement();
    }
    if (in_.at_statement_end() || accept_versioning()) return {};
    if (in_.accept_all({"PRIMARY", "KEY"}))
      return drop_index(in_, {.text = "PRIMARY"}, true, table_);
    const bool is_foreign = in_.accept_all({"FOREIGN", "KEY"});
    const bool is_constraint = in_.accept_any({"CONSTRAINT", "CHECK"});
    if (is_foreign || is_constraint || in_.accept_any({"INDEX", "KEY"})) {
      const bool may_be_missing = in_.accept_if_exists() || is_constraint;
      const Token name = in_.take();
      const auto is_it = [&](const IndexDefinition& index) {
        return index.sort == Sort::foreign_key &&
               equal_ignoring_case(index.reference.name, name.text);
      };
      if ((is_foreign || is_constraint) && std::erase_if(table_.indexes, is_it) > 0) return {};
      // The server may have named it otherwise than we have.
      table_.is_opaque |= is_foreign && !may_be_missing;
      return is_foreign ? Result<void>() : drop_index(in_, name, may_be_missing, table_);
    }
    in_.accept("COLUMN");
    if (is_missing_and_may_be()) return in_.skip_item();
    const auto column = table_.columns.begin() + std::ptrdiff_t(TRY(existing_column()));
    table_.columns.erase(column);
    in_.accept_any({"RESTRICT", "CASCADE"});
    return {};
  }

  Result<void> change(bool renames) {
    in_.accept("COLUMN");
    if (is_missing_and_may_be()) return in_.skip_item();
    const TokenReader at_name = in_;
    const std::size_t position = TRY(existing_column());
    if (!renames) in_ = at_name;
    const ColumnDefinition old = table_.columns[position];
    table_.columns.erase(table_.columns.begin() + std::ptrdiff_t(position));
    ColumnDefinition column = TRY(read_column(in_, table_));
    column.id = old.id;
    column.former_name = old.former_name;
    // It may be worked out anew, or have its zeros numbered.
    table_.has_lost_rows |=
        column.initial.sort == Default::generated ||
        (column.initial.sort == Default::counted && old.initial.sort != Default::counted);
    return place(std::move(column), position);
  }

  Result<void> rename(std::string_view database, std::optional<TableName>& new_name) {
    if (in_.accept("COLUMN")) {
      ColumnDefinition& column = table_.columns[TRY(existing_column())];
      TRY(in_.expect("TO"));
      column.name = TRY(in_.name("a column's name"));
      return {};
    }
    if (in_.accept_any({"INDEX", "KEY"})) {
      const auto index = table_.find_index(in_.peek().text);
      if (index == table_.indexes.end()) return in_.expected("one of the table's indexes");
      in_.take();
      TRY(in_.expect("TO"));
      index->name = TRY(in_.name("an index's name"));
      return {};
    }
    in_.accept_any({"TO", "AS", "="});
    new_name = in_.take_table_name(database);
    return new_name ? Result<void>() : in_.expected("a table's name");
  }

  Result<void> convert() {
    Encoding given;
    while (TRY(read_encoding(in_, given))) {
    }
    table_.encoding = given.within(table_.encoding);
    for (ColumnDefinition& column : table_.columns) column.encoding = table_.encoding;
    table_.is_opaque = true;  // A TEXT may become a MEDIUMTEXT.
    return {};
  }

  TokenReader& in_;
  TableDefinition& table_;
};

}  // namespace

TableDefinition like(TableDefinition table) {
  std::erase_if(table.indexes, [](auto& each) { return each.sort == Sort::foreign_key; });
  return table;
}

Result<TableDefinition> read_table(TokenReader& in, const Encoding& of_database) {
  TableDefinition table{.encoding = of_database};
  if (!in.sees_any({"AS", "SELECT"})) TRY(in.list([&] { return Alteration(in, table).add(); }));
  while (TRY(read_option(in, table))) in.accept(",");
  if (in.sees_any({"AS", "SELECT", "IGNORE", "REPLACE"}))
    return in.error("only a server can tell the columns of a SELECT; use a dump of the table");
  if (table.columns.empty()) return in.error("the table has no column");
  for (ColumnDefinition& column : table.columns) settle(column, table.encoding);
  return table;
}

Result<std::optional<TableName>> read_alterations(TokenReader& in, TableDefinition& table,
                                                  std::string_view database) {
  std::optional<TableName> new_name;
  if (in.accept("WAIT")) in.take();
  in.accept("NOWAIT");
  table.begin_alteration();
  while (!in.at_statement_end()) {
    TRY(Alteration(in, table).any(database, new_name));
    if (!in.accept(",") && !in.sees_any({"PARTITION", "REMOVE"})) break;
  }
  if (table.columns.empty()) return in.error("the table is left with no column");
  table.end_alteration();
  std::set<std::string> names;
  for (ColumnDefinition& column : table.columns) {
    if (!names.insert(lower_case(column.name)).second)
      return in.error(fmt::format("there is already a column '{}'", column.name));
    settle(column, table.encoding);
  }
  return new_name;
}

}  // namespace rowferry::mysql::ddl
