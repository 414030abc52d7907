#include "connectors/spanner/writer.h"

#include "connectors/spanner/schema_editor.h"
#include "model/stamps.h"

namespace rowferry::spanner {
namespace {

using Clock = std::chrono::steady_clock;

// Users may add columns and indexes while the job runs.
constexpr std::chrono::seconds between_looks{10};

class SpannerWriter final : public Writer {
 public:
  SpannerWriter(Connection connection, const JobTable& job)
      : connection_(std::move(connection)),
        job_(job),
        outbox_(connection_, job),
        schema_(connection_, job, outbox_) {}

  Result<void> evolve(const Table& table, SchemaStep step) override {
    tables_.erase(table.id);
    return schema_.evolve(table, step);
  }

  Result<void> alter(const Alteration& alteration) override {
    tables_.erase(alteration.after.id);
    return schema_.alter(alteration);
  }

  Result<void> load(const Table& table, const Batch& rows) override {
    OpenTable* const opened = TRY(open(table));
    for (const Row row : rows) TRY(write(*opened, row));
    return {};
  }

  Result<void> apply(const Table& table, const Batch& changes) override {
    OpenTable* const opened = TRY(open(table));
    // Only a table that we have created lists its indexes.
    const bool has_unique_values = std::ranges::any_of(table.indexes, &Index::unique);
    if (has_unique_values && undone_.insert(table.id).second) TRY(outbox_.undo_early_rows(*opened));
    if (has_unique_values && outbox_.has_rows_of(*opened->rows())) TRY(outbox_.send());
    std::vector<Row> written;
    for (const Row row : changes) {
      if (row.op() != Op::remove) {
        written.push_back(row);
      } else if (opened->check_key(row)) {  // Otherwise it was never written.
        TRY(outbox_.add_removal(*opened, opened->key_of(row)));
      }
    }
    if (has_unique_values) return write_unique(table, *opened, written);
    for (const Row row : written) TRY(write(*opened, row));
    return {};
  }

  Result<void> commit(const StateUpdate& progress) override {
    TRY(schema_.create_waiting_tables());
    return outbox_.send_last(progress);
  }

 private:
  struct Known {
    OpenTable table;
    Clock::time_point seen;
  };

  Result<OpenTable*> open(const Table& table) {
    TRY(schema_.create_waiting_tables());
    auto known = tables_.find(table.id);
    if (known == tables_.end() || Clock::now() - known->second.seen > between_looks) {
      Known fresh{TRY(OpenTable::of(connection_, table)), Clock::now()};
      known = tables_.insert_or_assign(table.id, std::move(fresh)).first;
    }
    return &known->second.table;
  }

  // Unlike `replace`, an upsert keeps the user's columns and the rows of interleaved tables.
  Result<void> write(OpenTable& table, Row row) {
    TRY(table.check(row));
    const std::string_view cells = StampedRow(row, table.rows()->columns.size()).cells;
    return outbox_.add(Mutation::Action::upsert, table.rows(), cells, table.cost_of_write(cells));
  }

  // Each commit must leave the values unique, though rows may have passed them to each other.
  Result<void> write_unique(const Table& planned, OpenTable& table, std::span<const Row> rows) {
    for (; !rows.empty(); rows = rows.subspan(1)) {
      const Row row = rows.front();
      if (!outbox_.has_room(table.cost_of_write(row.cells())) &&
          TRY(outbox_.try_to_send()).verdict == Outcome::Verdict::not_unique)
        TRY(take_out(planned, rows));
      TRY(write(table, row));
      outbox_.note_key(planned.id, table.key_of(row));
    }
    return {};
  }

  // Frees the old values of rows that are about to be written, ahead of what the outbox holds.
  Result<void> take_out(const Table& planned, std::span<const Row> rows) {
    OpenTable table = TRY(OpenTable::of(connection_, planned));
    if (!TRY(table.may_reinsert(connection_))) return {};
    Outbox ahead(connection_, job_);
    for (const Row row : rows) {
      TRY(table.check(row));
      TRY(ahead.add_removal(table, table.key_of(row)));
    }
    return ahead.send();
  }

  const Connection connection_;
  const JobTable& job_;
  Outbox outbox_;
  SchemaEditor schema_;
  std::map<TableId, Known> tables_;
  std::set<TableId> undone_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(Connection connection, const JobTable& job) {
  return std::make_unique<SpannerWriter>(std::move(connection), job);
}

}  // namespace rowferry::spanner
