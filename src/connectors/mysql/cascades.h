#pragma once

#include <map>
#include <optional>
#include <vector>

#include "connectors/mysql/server.h"
#include "formats/mysql/definitions.h"

namespace rowferry::mysql {

// Finds the foreign keys through which a change elsewhere changes a table's rows. The log holds
// only the first change.
class CascadeFinder {
 public:
  explicit CascadeFinder(Server& server) : server_(server) {}

  // The table's own keys that have such an action, their parents', and so on.
  Result<std::vector<ForeignKey>> leading_to(const Table& table);

  // A parent as it is now. Null if it does not exist.
  Result<const Table*> definition(const TableName& parent);

 private:
  Result<const std::vector<ForeignKey>*> acting_keys(const Table& table);

  Server& server_;
  std::map<TableName, std::optional<Table>> parents_;
  std::map<TableName, std::vector<ForeignKey>> keys_;
};

}  // namespace rowferry::mysql
