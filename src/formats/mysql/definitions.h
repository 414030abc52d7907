#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/lexer.h"
#include "model/table.h"

// Reads the text in which the server describes its own tables.
namespace rowferry::mysql {

// From information_schema's COLUMN_TYPE, such as "int(10) unsigned" or "enum('a','b')".
std::optional<Type> parse_column_type(std::string_view column_type,
                                      std::string_view charset = "utf8mb4");

// The same type as a target has it, where each value is checked against it.
Type as_stored(Type type, bool is_mariadb);

// Of a character set or a collation: what older servers call utf8 is utf8mb3.
std::string with_current_name(std::string encoding);

// From SHOW CREATE TABLE, the only place where MariaDB shows the actions to a plain reader.
std::vector<Reference> parse_foreign_keys(std::string_view create_table, std::string_view database);

// What follows REFERENCES. False if it is malformed.
[[nodiscard]] bool read_reference(Lexer& lexer, std::string_view database, Reference& reference);

// Keys of Table::traits.
namespace trait {
constexpr const char* hidden_columns = "hidden_columns";  // See binlog::TableFacts.
constexpr const char* row_end = "row_end";
constexpr const char* collation = "collation";  // For new columns.
constexpr const char* charset = "charset";
// Those two are the database's as it was some time after the table was created.
constexpr const char* encoding_is_presumed = "encoding_is_presumed";
constexpr const char* is_sketch = "is_sketch";  // It is known only from a table map.
constexpr const char* default_of = "default/";  // Then a column's id. See ddl::Default.
constexpr const char* other_index = "index/";   // Then the name of one that Table cannot hold.
}  // namespace trait

}  // namespace rowferry::mysql
