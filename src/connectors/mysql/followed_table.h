#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/log_position.h"
#include "connectors/mysql/server.h"
#include "formats/binlog/row_decoder.h"
#include "formats/mysql/definitions.h"

namespace rowferry::mysql {

// Something in the log that we cannot pass on. It stops the stream if its transaction commits
// after `matters_after`.
struct Obstacle {
  Place matters_after;
  Error error;
};

// A table whose rows events we read: for the job, or because its changes cascade into the job's.
class FollowedTable {
 public:
  explicit FollowedTable(TableName name) : name_(std::move(name)) {}
  FollowedTable(const FollowedTable&) = delete;
  FollowedTable& operator=(const FollowedTable&) = delete;

  Result<void> define(Server& server, Table table);
  bool is_defined() const { return !facts_.table.columns.empty(); }

  void subscribe(const Place& from);
  void watch(const ForeignKey& key, const TableName& child, const Place& child_from);

  const TableName& name() const { return name_; }
  TableId id() const { return facts_.table.id; }
  // Set if the job wants its rows.
  const std::optional<Place>& subscribed_from() const { return subscribed_from_; }
  // Nothing that committed up to here matters.
  const Place& matters_after() const { return matters_after_; }

  // A table of the job for which cascades from this one count at `place`, or null.
  const TableName* cascades_into(const Place& place) const;

  // Takes the layout of a table map, for the rows events that follow.
  void set_layout(std::string_view layout);

  // Adds the event's rows to `batch`, unless there is an obstacle.
  Result<std::optional<Obstacle>> read(const binlog::RowsEvent& event, Batch& batch);

 private:
  struct Cascade {
    ForeignKey key;
    TableName child;
    Place child_from;
  };

  void matter_from(const Place& from);
  Result<void> decode(const binlog::RowsEvent& event, Batch& batch);
  bool fires(const ForeignKey& key, binlog::RowChange change, const Batch& rows) const;

  TableName name_;
  binlog::TableFacts facts_;
  std::optional<Place> subscribed_from_;
  Place matters_after_;
  std::vector<Cascade> cascades_;
  std::string layout_;
  std::optional<binlog::RowDecoder> decoder_;
};

}  // namespace rowferry::mysql
