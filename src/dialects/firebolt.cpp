#include "dialects/firebolt.h"

#include <fmt/format.h>

#include "dialects/sql.h"

namespace rowferry::firebolt {

std::vector<std::string> definition(const Table& table) {
  const auto clause = [&](const char* words, const char* trait) {
    return table.traits.contains(trait) ? words + table.traits.at(trait) : "";
  };
  return {fmt::format("CREATE {} TABLE {} ({}){}{}", clause("", table_type), sql::name(table.name),
                      sql::column_definitions(table, "", " NULL"),
                      clause("\nPRIMARY INDEX ", primary_index),
                      clause("\nPARTITION BY ", partition_by))};
}

}  // namespace rowferry::firebolt
