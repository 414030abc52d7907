#pragma once

#include "formats/mysql/ddl/table_definition.h"
#include "formats/token_reader.h"

// The grammar of what follows a table's name, in CREATE TABLE, ALTER TABLE and CREATE INDEX.
namespace rowferry::mysql::ddl {

// Its definitions in parentheses, its options and its partitions.
Result<TableDefinition> read_table(TokenReader& in, const Encoding& of_database);

// What CREATE TABLE ... LIKE makes of a table.
TableDefinition like(TableDefinition table);

// Applies each change. Returns the table's new name, if it gets one.
Result<std::optional<TableName>> read_alterations(TokenReader& in, TableDefinition& table,
                                                  std::string_view database);

// What follows CREATE in CREATE INDEX. `take_table` reads the name after ON.
Result<void> read_index(TokenReader& in,
                        const std::function<Result<TableDefinition*>()>& take_table);
// What follows DROP INDEX, up to the name.
Result<void> drop_index(const TokenReader& in, const Token& name, bool may_be_missing,
                        TableDefinition& table);

}  // namespace rowferry::mysql::ddl
