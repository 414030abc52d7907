#include "formats/mysql/ddl/script.h"

#include <set>

#include "formats/mysql/ddl/columns.h"
#include "formats/mysql/ddl/tables.h"

namespace rowferry::mysql::ddl {
namespace {

class Script {
 public:
  explicit Script(std::string_view text) : in_(text, mode_of(text), ";") {}

  Result<Catalog> read() {
    TRY(in_.statements([&] { return statement(); }));
    Catalog catalog;
    for (const auto& [name, defined] : tables_) {
      Result<Table> table = defined.definition.to_table(name, catalog.left_behind);
      if (!table) return in_.error(defined.at, name.text() + ": " + table.error().message);
      catalog.entries.push_back({*std::move(table)});
    }
    for (const auto& [sort, name] : others_) catalog.left_behind[sort].push_back(name.text());
    return catalog;
  }

 private:
  struct Defined {
    TableDefinition definition;
    Token at;  // Of its last change.
  };
  using Tables = std::map<TableName, Defined>;

  // As with mysqldump --compatible=ansi.
  static SqlMode mode_of(std::string_view text) {
    return {.ansi_quotes = text.contains("CREATE TABLE \"")};
  }

  Result<void> skip() {
    in_.skip_statement();
    return {};
  }

  Result<TableName> table_name() {
    if (!is_utf8(in_.peek().text)) TRY(in_.name("a table's name"));
    std::optional<TableName> name = in_.take_table_name(database_);
    if (!name) return in_.expected("a table's name");
    return *std::move(name);
  }

  Result<Tables::iterator> existing_table() {
    const Token start = in_.peek();
    const TableName name = TRY(table_name());
    const auto found = tables_.find(name);
    if (found == tables_.end())
      return in_.error(start, fmt::format("the file has not created a table {}", name.text()));
    found->second.at = start;
    return found;
  }

  Result<void> statement() {
    while (in_.accept("DELIMITER")) in_.take_delimiter();
    if (in_.at_statement_end()) return {};
    if (in_.accept("CREATE")) return create();
    if (in_.accept("ALTER")) return alter();
    if (in_.accept("DROP")) return drop();
    if (in_.accept_all({"RENAME", "TABLE"})) return rename();
    if (in_.accept("USE")) {
      database_ = TRY(in_.name("a database's name"));
      return {};
    }
    if (in_.sees_any({"SET",       "INSERT", "REPLACE", "UPDATE", "DELETE",   "TRUNCATE",
                      "LOAD",      "SELECT", "WITH",    "CALL",   "DO",       "LOCK",
                      "UNLOCK",    "START",  "BEGIN",   "COMMIT", "ROLLBACK", "SAVEPOINT",
                      "GRANT",     "REVOKE", "RENAME",  "FLUSH",  "ANALYZE",  "OPTIMIZE",
                      "SHOW",      "CHANGE", "STOP",    "RESET",  "PREPARE",  "EXECUTE",
                      "DEALLOCATE"}))
      return skip();
    return in_.expected("a statement, such as CREATE TABLE");
  }

  Result<void> create() {
    const bool replaces = in_.accept_all({"OR", "REPLACE"});
    if (in_.accept("TABLE")) return create_table(replaces);
    if (in_.accept_any({"DATABASE", "SCHEMA"})) return create_database();
    if (in_.accept_all({"SPATIAL", "REFERENCE"})) return skip();
    if (in_.sees_any({"INDEX", "UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR"})) return create_index();
    if (in_.sees_any({"TEMPORARY", "USER", "ROLE", "SERVER", "TABLESPACE", "UNDO", "LOGFILE",
                      "RESOURCE", "PACKAGE", "LIBRARY"}))
      return skip();
    if (in_.sees_any({"ALGORITHM", "DEFINER", "SQL", "AGGREGATE"}))
      while (!in_.at_statement_end() && sort_of_object() == nullptr) in_.take();
    const char* const sort = sort_of_object();
    if (sort == nullptr) return in_.expected("TABLE, INDEX, VIEW or another kind of object");
    in_.take();
    in_.accept_if_not_exists();
    others_.emplace(sort, TRY(table_name()));
    return skip();
  }

  const char* sort_of_object() const {
    for (const auto& [word, sort] : {std::pair{"VIEW", "views"},
                                     {"TRIGGER", "triggers"},
                                     {"PROCEDURE", "routines"},
                                     {"FUNCTION", "routines"},
                                     {"EVENT", "events"},
                                     {"SEQUENCE", "sequences"}})
      if (in_.peek().is(word)) return sort;
    return nullptr;
  }

  Result<void> create_database() {
    in_.accept_if_not_exists();
    Encoding& encoding = databases_[TRY(in_.name("a database's name"))];
    while (!in_.at_statement_end())
      if (!TRY(read_encoding(in_, encoding))) in_.take();
    return {};
  }

  Result<void> create_table(bool replaces) {
    const bool may_be_there = in_.accept_if_not_exists();
    const Token start = in_.peek();
    const TableName name = TRY(table_name());
    if (tables_.contains(name) && !replaces) {
      if (may_be_there) return skip();
      return in_.error(start, fmt::format("the file has already created {}", name.text()));
    }
    const bool is_enclosed = in_.accept_all({"(", "LIKE"});
    if (!is_enclosed && !in_.accept("LIKE")) {
      const Encoding encoding = databases_[name.schema].within({"utf8mb4"});
      tables_.insert_or_assign(name, Defined{TRY(read_table(in_, encoding)), start});
      return {};
    }
    tables_[name] = {like(TRY(existing_table())->second.definition), start};
    return is_enclosed ? in_.expect(")") : Result<void>();
  }

  Result<void> create_index() {
    return read_index(in_, [&]() -> Result<TableDefinition*> {
      return &TRY(existing_table())->second.definition;
    });
  }

  void move(Tables::iterator table, const TableName& name) {
    Defined defined = std::move(tables_.extract(table).mapped());
    tables_[name] = std::move(defined);
  }

  Result<void> alter() {
    while (in_.accept_any({"ONLINE", "IGNORE"})) {
    }
    if (!in_.accept("TABLE")) return skip();
    const bool may_be_missing = in_.accept_if_exists();
    const Result<Tables::iterator> table = existing_table();
    if (!table) return may_be_missing ? skip() : Failure(table.error());
    if (const auto name = TRY(read_alterations(in_, (*table)->second.definition, database_)))
      move(*table, *name);
    return {};
  }

  Result<void> rename() {
    do {
      const auto table = TRY(existing_table());
      TRY(in_.expect("TO"));
      move(table, TRY(table_name()));
    } while (in_.accept(","));
    return {};
  }

  Result<void> drop() {
    const char* const sort = sort_of_object();
    const Token what = in_.take();
    const bool may_be_missing = in_.accept_if_exists();
    if (what.is("DATABASE") || what.is("SCHEMA")) {
      const std::string database = TRY(in_.name("a database's name"));
      std::erase_if(tables_, [&](const auto& entry) { return entry.first.schema == database; });
    } else if (what.is("INDEX")) {
      const Token name = in_.take();
      TRY(in_.expect("ON"));
      TRY(drop_index(in_, name, may_be_missing, TRY(existing_table())->second.definition));
    } else if (what.is("TABLE") || what.is("TABLES") || sort != nullptr) {
      do {
        const TableName name = TRY(table_name());
        sort != nullptr ? others_.erase({sort, name}) : tables_.erase(name);
      } while (in_.accept(","));
    }
    return skip();
  }

  TokenReader in_;
  std::string database_;
  std::map<std::string, Encoding> databases_;
  Tables tables_;
  std::set<std::pair<std::string, TableName>> others_;
};

}  // namespace

Result<Catalog> read_script(std::string_view script) { return Script(script).read(); }

}  // namespace rowferry::mysql::ddl
