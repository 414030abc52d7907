#include "formats/mysql/statement.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "model/text.h"

namespace rowferry::mysql {
namespace {

using Effect = Statement::Effect;

class Classifier {
 public:
  Classifier(std::string_view sql, std::string_view database, SqlMode mode)
      : lexer_(sql, mode), database_(database) {}

  Statement run() && {
    statement_.effect = any_statement();
    return std::move(statement_);
  }

 private:
  bool accept_any(std::initializer_list<std::string_view> keywords) {
    return std::ranges::any_of(keywords, [&](auto keyword) { return lexer_.accept(keyword); });
  }

  Effect any_statement() {
    while (lexer_.accept("SET")) {
      if (accept_any({"PASSWORD", "DEFAULT"})) return Effect::none;
      if (!lexer_.accept("STATEMENT") || !lexer_.skip_past("FOR")) return Effect::unknown;
    }
    if (lexer_.accept("BEGIN")) return lexer_.at_end() ? Effect::begin : Effect::unknown;
    if (lexer_.accept("COMMIT")) return Effect::commit;
    if (lexer_.accept("ROLLBACK")) return rollback();
    if (lexer_.accept("SAVEPOINT")) return named(Effect::savepoint);
    if (lexer_.accept("XA")) return xa();
    if (lexer_.accept("CREATE")) return create();
    if (lexer_.accept("ALTER")) return alter();
    if (lexer_.accept("DROP")) return drop();
    if (lexer_.accept("RENAME")) return lexer_.accept("USER") ? Effect::none : rename();
    if (accept_any({"TRUNCATE", "REPAIR"})) {
      accept_any({"TABLE", "TABLES"});
      return table_list();
    }
    // MariaDB's ANALYZE UPDATE runs the update.
    if (lexer_.accept("ANALYZE"))
      return accept_any({"TABLE", "TABLES"}) ? Effect::none : Effect::unknown;
    const bool harmless =
        accept_any({"GRANT", "REVOKE", "FLUSH", "OPTIMIZE", "RELEASE", "INSTALL", "UNINSTALL"});
    return harmless || lexer_.at_end() ? Effect::none : Effect::unknown;
  }

  Effect named(Effect effect) {
    statement_.name = lexer_.take().text;
    return effect;
  }

  Effect rollback() {
    if (!lexer_.accept("TO")) return Effect::rollback;
    lexer_.accept("SAVEPOINT");
    return named(Effect::rollback_to_savepoint);
  }

  Effect xa() {
    if (accept_any({"START", "BEGIN"})) return Effect::xa_start;
    if (lexer_.accept("END")) return Effect::none;
    const bool commits = lexer_.accept("COMMIT");
    if (!commits && !lexer_.accept("ROLLBACK")) return Effect::unknown;
    while (!lexer_.at_end()) statement_.name += lower_case(lexer_.take().text);
    return commits ? Effect::xa_commit : Effect::xa_rollback;
  }

  // Things that have no rows of a table, and the words that lead up to them.
  bool is_other_object() {
    return accept_any({"VIEW",       "TRIGGER", "PROCEDURE", "FUNCTION", "AGGREGATE", "EVENT",
                       "USER",       "ROLE",    "SERVER",    "SEQUENCE", "PACKAGE",   "LIBRARY",
                       "TABLESPACE", "UNDO",    "LOGFILE",   "RESOURCE", "INSTANCE",  "DEFINER",
                       "ALGORITHM",  "SQL",     "TEMPORARY", "DATABASE", "SCHEMA"});
  }

  void skip_existence_test() {
    if (lexer_.accept("IF")) lexer_.skip_past("EXISTS");
  }

  bool add_table(std::vector<TableName>& list) {
    const std::optional<TableName> table = lexer_.take_table_name(database_);
    if (table) list.push_back(*table);
    return table.has_value();
  }

  // A table that rows move to, which may or may not be new.
  bool add_destination() {
    if (!add_table(statement_.changed)) return false;
    statement_.created.push_back(statement_.changed.back());
    return true;
  }

  Effect table_list() {
    while (add_table(statement_.changed))
      if (!lexer_.accept(",")) return Effect::changes_tables;
    return Effect::unknown;
  }

  Effect index_owner() { return lexer_.skip_past("ON") ? table_list() : Effect::unknown; }

  Effect create() {
    const bool replaces = lexer_.accept("OR") && lexer_.accept("REPLACE");
    if (replaces && accept_any({"DATABASE", "SCHEMA"})) return named(Effect::drops_database);
    if (lexer_.accept("TABLE")) {
      skip_existence_test();
      if (!add_table(statement_.created)) return Effect::unknown;
      if (replaces) statement_.changed = statement_.created;
      return Effect::changes_tables;
    }
    accept_any({"UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR"});
    if (lexer_.accept("INDEX")) return index_owner();
    return lexer_.accept("REFERENCE") || is_other_object() ? Effect::none : Effect::unknown;
  }

  Effect alter() {
    while (accept_any({"ONLINE", "IGNORE"})) {
    }
    if (!lexer_.accept("TABLE")) return is_other_object() ? Effect::none : Effect::unknown;
    skip_existence_test();
    if (!add_table(statement_.changed)) return Effect::unknown;
    if (accept_any({"DISABLE", "ENABLE"}) && lexer_.accept("KEYS") && lexer_.at_end()) {
      statement_.changed.clear();
      return Effect::none;
    }
    while (!lexer_.at_end()) {
      if (lexer_.accept("RENAME")) {
        if (accept_any({"COLUMN", "INDEX", "KEY"})) continue;
        accept_any({"TO", "AS", "="});
        add_destination();
      } else if (lexer_.take().is("TABLE")) {
        add_destination();  // A partition is exchanged with it, or turned into it or from it.
      }
    }
    return Effect::changes_tables;
  }

  Effect drop() {
    if (accept_any({"DATABASE", "SCHEMA"})) {
      skip_existence_test();
      return named(Effect::drops_database);
    }
    if (accept_any({"TABLE", "TABLES"})) {
      skip_existence_test();
      return table_list();
    }
    if (lexer_.accept("INDEX")) return index_owner();
    return lexer_.accept("SPATIAL") || is_other_object() ? Effect::none : Effect::unknown;
  }

  Effect rename() {
    accept_any({"TABLE", "TABLES"});
    skip_existence_test();
    while (add_table(statement_.changed) && lexer_.skip_past("TO") && add_destination())
      if (!lexer_.accept(",")) return Effect::changes_tables;
    return Effect::unknown;
  }

  Lexer lexer_;
  std::string_view database_;
  Statement statement_;
};

std::set<std::string> qualifiers(Lexer lexer) {
  std::set<std::string> names;
  while (!lexer.at_end()) {
    Token token = lexer.take();
    if (token.is_name() && lexer.peek().is(".")) names.insert(std::move(token.text));
  }
  return names;
}

}  // namespace

Statement classify(std::string_view sql, std::string_view default_database, SqlMode mode) {
  Statement statement = Classifier(sql, default_database, mode).run();
  if (statement.effect == Effect::unknown) statement.qualifiers = qualifiers(Lexer(sql, mode));
  return statement;
}

std::string xa_name(std::string_view global, std::string_view branch, std::int32_t format) {
  return fmt::format("x{},x{},{}", to_hex(global), to_hex(branch), format);
}

}  // namespace rowferry::mysql
