#pragma once

#include <functional>

#include "formats/binlog/rows_event.h"
#include "model/table.h"

namespace rowferry::binlog {

// A table as its table map alone tells it. Where the map is silent, columns are named @1, @2 and so
// on, numbers are signed, strings are UTF-8, and an ENUM or a SET is its number.
Result<Table> sketch_table(
    const TableMap& map, bool is_mariadb,
    const std::function<Result<std::string>(unsigned collation)>& charset_of);

// The character set of one of the usual collations, for when there is no server to ask.
std::string usual_charset(unsigned collation);

}  // namespace rowferry::binlog
