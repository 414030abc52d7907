#pragma once

#include "connectors/cassandra/cell_writer.h"

namespace rowferry::cassandra {

// Writing a counter or a list again adds to it, whatever its write time.
inline bool is_cumulative(const Column& column) {
  return is_counter(column) || is_unfrozen_list(column);
}

// What the target's table may hold before we write.
enum class Prior : std::uint8_t {
  nothing,
  our_rows,      // From an attempt that did not commit.
  anyones_rows,  // Whose newer writes must stay.
};

// Brings a scope's counters and lists to the source's values, however often it is run.
class CumulativeCells {
 public:
  // All must outlive it.
  CumulativeCells(const Table& table, const Scope& scope, cql::Session& session, Outbox& outbox,
                  CellWriter& cells);

  bool has_any(const EncodedRow& row) const;

  // For a row that the target is known to lack. Its lists are written with its other cells.
  Result<void> add_counters(const EncodedRow& row) {
    return settle_counters(row, cql::Values(2 * columns_.size())).transform([](bool /*wrote*/) {});
  }

  // Reads what the target has and writes the difference, then looks again, since a write of an
  // earlier attempt may still have been on its way.
  Result<void> settle(std::vector<Row> rows, Prior prior);

 private:
  // `held` has a value and its write times for each of `columns_`. Each says whether it wrote.
  Result<bool> settle_counters(const EncodedRow& row, const cql::Values& held);
  Result<bool> settle_lists(const StampedRow& stamped, const cql::Values& held, Prior prior);

  const Table& table_;
  const Scope& scope_;
  cql::Session& session_;
  Outbox& outbox_;
  CellWriter& cells_;
  Columns columns_;
  EncodedRow row_;
  cql::StatementId select_;
  cql::StatementId count_;
};

}  // namespace rowferry::cassandra
