#pragma once

#include <map>
#include <vector>

#include "model/log.h"

namespace rowferry {

// Printable ASCII in one letter case, with no space at its end. Such text can equal other plain
// text only by being it in lower or in upper case.
bool is_regular(std::string_view text);

// Finds the parent's key that a child's row refers to, as the source would: under its collations.
class KeyMatcher {
 public:
  // `texts` has the source's column for each of the key's that is text, and else null.
  KeyMatcher(Log& log, std::vector<const Column*> texts, std::vector<std::size_t> columns)
      : log_(log), texts_(std::move(texts)), columns_(std::move(columns)) {}

  // Its cells must outlive this.
  void add(Row key);
  Result<bool> matches(const std::vector<Cell>& row);

  // Columns, and their values, by which a target can find all the rows that may match. That takes a
  // column of text only if the table holds nothing but regular text in it.
  std::pair<std::vector<std::size_t>, Batch> probe(std::optional<std::size_t> regular_column) const;

 private:
  // The same for keys that are equal, and none for text that is not plain.
  std::optional<std::string> rough(const std::vector<Cell>& key) const;
  Result<bool> is_equal(const std::vector<Cell>& left, const std::vector<Cell>& right);

  Log& log_;
  std::vector<const Column*> texts_;
  std::vector<std::size_t> columns_;
  std::multimap<std::optional<std::string>, std::vector<Cell>> keys_;  // By their rough form.
  std::map<std::pair<std::string, std::string>, bool> answers_;
};

}  // namespace rowferry
