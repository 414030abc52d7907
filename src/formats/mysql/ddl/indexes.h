#pragma once

#include <functional>

#include "formats/mysql/ddl/table_definition.h"
#include "formats/token_reader.h"

// The grammar of keys, indexes and constraints.
namespace rowferry::mysql::ddl {

// Among a table's definitions: whether the next is one of these, and not a column.
bool sees_constraint(const TokenReader& in);
Result<void> read_constraint(TokenReader& in, TableDefinition& table);

// What follows CREATE in CREATE INDEX. `take_table` reads the name after ON.
Result<void> read_index(TokenReader& in,
                        const std::function<Result<TableDefinition*>()>& take_table);

// It reads nothing: `in` only places the error.
Result<void> drop_index(const TokenReader& in, const Token& name, bool may_be_missing,
                        TableDefinition& table);

}  // namespace rowferry::mysql::ddl
