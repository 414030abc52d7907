#pragma once

#include "formats/mysql/ddl/table_definition.h"
#include "formats/token_reader.h"

// The grammar of a column's definition.
namespace rowferry::mysql::ddl {

// Its name, type and attributes. A key or a check among those goes into `table`. Its type is final
// only after `settle`.
Result<ColumnDefinition> read_column(TokenReader& in, TableDefinition& table);

// Once its table's options are known.
void settle(ColumnDefinition& column, const Encoding& of_table);

// CHARACTER SET or COLLATE, if one comes next.
Result<bool> read_encoding(TokenReader& in, Encoding& encoding);

// What follows REFERENCES, and what follows CHECK.
Result<Reference> read_parent(TokenReader& in);
Result<void> read_check(TokenReader& in, TableDefinition& table);

}  // namespace rowferry::mysql::ddl
