#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "engine/job.h"

namespace rowferry {

// Gathers whole transactions, and commits them to the target as one unit with their position.
class Applier {
 public:
  Applier(Job& job, Writer& writer, Position start);

  // Writes early, and then commits at the transaction's end, when too much has gathered.
  Result<void> add(Event event);

  // Commits what has gathered, unless a transaction is open. A position that has merely moved is
  // stored about once a second, or at once if `urgently`.
  Result<void> commit_if_due(bool urgently);

  // Before stopping: commits the transactions before the open one, if it can be kept out.
  Result<void> salvage();

  bool in_transaction() const { return in_transaction_; }
  // The end of the last whole transaction that was added, and that was committed.
  const Position& gathered() const { return gathered_.position; }
  const Position& committed() const { return committed_; }

 private:
  struct BadValues {
    std::uint64_t rejected = 0;
    Mended mended;
  };

  Result<void> add_rows(Batch rows);
  Result<void> write();
  Result<void> commit();

  Job& job_;
  Writer& writer_;
  std::map<TableId, const ActiveTable*> tables_;

  std::vector<Batch> batches_;  // Fitted, and not yet written.
  std::size_t bytes_ = 0;
  std::size_t whole_batches_ = 0;  // How many of them belong to whole transactions.
  bool in_transaction_ = false;
  bool open_transaction_shows_ = false;  // Part of it is written, or counted.

  // The unit so far.
  bool has_rows_ = false;
  bool has_written_ = false;
  std::uint64_t changes_ = 0;
  std::uint64_t whole_changes_ = 0;
  std::map<TableId, BadValues> bad_values_;
  PendingRejects rejected_;

  Commit gathered_;
  Position committed_;
  std::chrono::steady_clock::time_point committed_at_;
};

}  // namespace rowferry
