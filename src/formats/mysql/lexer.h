#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/table.h"

namespace rowferry::mysql {

// The parts of sql_mode that change how text is read.
struct SqlMode {
  bool ansi_quotes = false;
  bool no_backslash_escapes = false;
  bool mariadb = false;  // Whether /*M! comments count.
};

struct Token {
  enum class Sort : std::uint8_t { end, word, quoted_name, string, symbol };

  Sort sort = Sort::end;
  std::string text;  // Without its quotes and escapes.

  // Whether this is the keyword or symbol, in any letter case.
  bool is(std::string_view keyword) const;
  bool is_name() const { return sort == Sort::word || sort == Sort::quoted_name; }
};

// Reads UTF-8 SQL a token at a time. Comments are skipped; version comments count as code, because
// the server blanks those that it did not run.
class Lexer {
 public:
  explicit Lexer(std::string_view sql, SqlMode mode = {});

  const Token& peek() const { return next_; }
  bool at_end() const { return next_.sort == Token::Sort::end; }
  Token take();

  // Takes the next token if it is this keyword or symbol.
  bool accept(std::string_view keyword);
  // Takes tokens up to and including the keyword.
  bool skip_past(std::string_view keyword);
  // Takes `table` or `database.table`.
  std::optional<TableName> take_table_name(std::string_view default_database);

 private:
  void skip_blanks();
  bool skip_comment();
  Token scan();
  std::string scan_quoted(bool backslash_escapes);

  std::string_view rest_;
  SqlMode mode_;
  bool in_version_comment_ = false;
  Token next_;
};

}  // namespace rowferry::mysql
