#pragma once

#include <functional>
#include <initializer_list>

#include "formats/lexer.h"
#include "model/error.h"
#include "model/text.h"

namespace rowferry {

// "line 3, column 14", both counted from 1.
std::string line_and_column(std::string_view text, std::size_t offset);

// What every grammar needs of a Lexer. Its errors are of usage, and name a line and a column.
class TokenReader : public Lexer {
 public:
  using Lexer::Lexer;
  using Words = std::initializer_list<std::string_view>;

  // Takes them if they all come next, and else nothing.
  bool accept_all(Words keywords);
  bool accept_any(Words keywords);
  bool sees_any(Words keywords) const;
  Result<void> expect(std::string_view keyword);

  // `what` is for the error, as in "a table's name".
  Result<std::string> name(std::string_view what);
  Result<std::string> string();
  Result<std::uint32_t> count();
  bool sees_number() const;
  // With its sign, fraction and exponent.
  std::string take_number();

  // Items within parentheses, with commas between them.
  Result<void> list(const std::function<Result<void>()>& item);
  // Passes over parentheses and all that they hold.
  Result<void> skip_group();

  bool at_statement_end() const { return at_end() || peek().sort == Token::Sort::delimiter; }
  void skip_statement();
  // Calls `statement` for each one that is not empty. It must read up to the delimiter.
  Result<void> statements(const std::function<Result<void>()>& statement);
  // Fails if the text has ended within a string or a comment.
  Result<void> check_closed() const;

  // At the next token, unless another is given.
  Failure error(std::string_view message) const { return error(peek(), message); }
  Failure error(const Token& at, std::string_view message) const;
  Failure expected(std::string_view what) const;
};

}  // namespace rowferry
