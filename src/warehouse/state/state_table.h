#pragma once

#include "model/target.h"
#include "warehouse/session.h"

namespace rowferry::warehouse {

// The statements on the table that holds each job's state. A value lies there in pieces of ASCII,
// so that no limit on literals and no code page can touch it. docs/state.md describes the format.
class StateTable {
 public:
  // The key whose value is the lease. Keys that begin with @ are no part of a job's state.
  static constexpr const char* owner_key = "@owner";

  // `claim` differs for each attempt, so that one that is still under way in the server is fenced
  // out like any other.
  StateTable(const Vendor& vendor, const JobOwner& owner, const std::string& claim);

  const Table& table() const { return table_; }
  std::string definition() const;

  // By job. Of ours alone, or of all others.
  Result<std::map<std::string, StoredState>> read(Session& session, bool ours) const;
  Result<std::string> read_owner(Session& session) const;

  std::string add_vacant_owner() const;
  std::string swap_owner(const std::string& expected, const std::string& next) const;
  // Makes a rival's swap wait for our transaction, or conflict with it.
  std::string touch_owner() const;
  // Finds a row while the job is ours.
  std::string ownership() const;
  std::string presence_of(const std::string& key) const;

  // The table's rows for these entries.
  Batch rows_of(const StoredState& put) const;
  // A query of those rows: from their text, or from the query of a stage that has them.
  std::string constants(const Batch& rows) const;
  std::string rows_in(const std::string& staged) const;
  // These two carry an update out, from a query of its rows.
  Statements erasures(const StateUpdate& update) const;
  std::string insertion(const std::string& rows) const;
  // The same in one statement, which does nothing unless the job is ours.
  std::string merge(const StateUpdate& update, const std::string& rows) const;

 private:
  std::string is_owner_row() const;
  std::string is_our_claim() const;
  std::vector<std::string> stale_conditions(const StateUpdate& update) const;

  const Vendor& vendor_;
  Table table_;
  std::string name_;  // Quoted.
  std::string job_;   // Escaped, as the next two are.
  std::string process_;
  std::string claim_;
};

}  // namespace rowferry::warehouse
