#pragma once

#include "formats/mysql/ddl/indexes.h"
#include "formats/mysql/ddl/table_definition.h"
#include "formats/token_reader.h"

// The grammar of what follows a table's name, in CREATE TABLE and ALTER TABLE.
namespace rowferry::mysql::ddl {

// Its definitions in parentheses, its options and its partitions.
Result<TableDefinition> read_table(TokenReader& in, const Encoding& of_database);

// What CREATE TABLE ... LIKE makes of a table.
TableDefinition like(TableDefinition table);

// Applies each change. Returns the table's new name, if it gets one.
Result<std::optional<TableName>> read_alterations(TokenReader& in, TableDefinition& table,
                                                  std::string_view database);

}  // namespace rowferry::mysql::ddl
