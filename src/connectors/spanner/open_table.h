#pragma once

#include "connectors/spanner/catalog.h"

namespace rowferry::spanner {

// What something adds to a commit, or more.
struct Cost {
  std::size_t mutations = 0;
  std::size_t bytes = 0;
  std::size_t stored_bytes = 0;  // With the copies in indexes.

  Cost operator+(const Cost& more) const {
    return {mutations + more.mutations, bytes + more.bytes, stored_bytes + more.stored_bytes};
  }
};

// A planned table, as the database had it when it was opened.
class OpenTable {
 public:
  // Fails if a column is gone, or has another type.
  static Result<OpenTable> of(const Connection& connection, const Table& planned);

  const Shape& rows() const { return rows_; }
  // The key's columns alone, in the database's order.
  const Shape& keys() const { return keys_; }
  bool has_indexes() const { return indexes_ > 0; }
  // Whether a row can be deleted and written again without the loss of the user's columns, or of
  // rows that depend on it.
  Result<bool> may_reinsert(const Connection& connection) const {
    return !has_other_columns_ && !TRY(has_dependent_rows(connection, rows_->name.name));
  }

  // A row's cells for `keys`. Valid until the next call.
  std::string_view key_of(Row row);

  Cost cost_of_write(std::string_view cells) const;
  Cost cost_of_removal(std::string_view key) const;

  // For the few values that no Dialect can rule out.
  Result<void> check(Row row);
  Result<void> check_key(Row row);

 private:
  Failure bad_value(Row row, std::size_t column, std::string_view misfit) const;

  Shape rows_;
  Shape keys_;
  bool has_other_columns_ = false;
  std::size_t indexes_ = 0;
  std::size_t mutations_per_write_ = 0;
  std::vector<std::size_t> rounding_columns_;  // Of GoogleSQL's JSON.
  std::size_t max_key_bytes_ = 0;
  std::vector<Cell> cells_;
  Buffer key_;
};

}  // namespace rowferry::spanner
