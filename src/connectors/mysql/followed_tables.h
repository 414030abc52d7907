#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "connectors/mysql/followed_table.h"
#include "formats/mysql/statement.h"

namespace rowferry::mysql {

// All that one stream reads, and the judge of which statements it may pass.
class FollowedTables {
 public:
  static Result<FollowedTables> of(Server& server, const std::vector<Subscription>& subscriptions,
                                   const std::optional<Newcomers>& newcomers);

  // The earliest position of any table, and where reading must begin for all of them.
  const LogPosition& start() const { return start_; }

  FollowedTable* find(std::string_view database, std::string_view table);
  // Whether the job wants this table's rows from a transaction that ends at `end`.
  bool wants(TableId table, const Place& end) const { return end > subscribed_from_.at(table); }

  // Fails if the statement, logged at `place`, may have changed a followed table or made a new one.
  Result<void> check(const Statement& statement, std::string_view default_database,
                     const Place& place);

 private:
  explicit FollowedTables(bool folds_names) : folds_names_(folds_names) {}

  std::string folded(std::string_view name) const;
  FollowedTable& add(const TableName& name);
  Result<void> subscribe(Server& server, const Subscription& subscription);
  Result<void> check_change(const FollowedTable& table, const Place& place) const;
  const FollowedTable* any_in(std::string_view database, const Place& place) const;

  bool folds_names_;
  std::map<std::string, FollowedTable> tables_;  // By database, a NUL and table, folded.
  std::unordered_map<TableId, Place> subscribed_from_;
  LogPosition start_;
  Selection selection_;
  Place listed_after_;  // The catalog has been read since this.
};

}  // namespace rowferry::mysql
