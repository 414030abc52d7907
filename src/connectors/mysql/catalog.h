#pragma once

#include "connectors/mysql/server.h"
#include "model/source.h"

namespace rowferry::mysql {

// Keys of Table::traits.
namespace trait {
constexpr const char* hidden_columns = "hidden_columns";  // See binlog::TableFacts.
constexpr const char* row_end = "row_end";
constexpr const char* has_foreign_keys = "has_foreign_keys";
}  // namespace trait

// A wildcard does not reach the databases that hold the server's own workings.
bool may_choose_from(const Selection& selection, const std::string& database);

Result<Catalog> read_catalog(Server& server, const Selection& selection);
// A catalog of this one table, or of none if it does not exist.
Result<Catalog> read_table(Server& server, const TableName& table);

}  // namespace rowferry::mysql
