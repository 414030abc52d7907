#include "connectors/clickhouse/spelling.h"

#include "model/text.h"

namespace rowferry::clickhouse {
namespace {

std::string escaped(std::string_view text, char mark) {
  std::string out(1, mark);
  for (const char letter : text) {
    if (letter == mark || letter == '\\') out += '\\';
    out += letter;
  }
  return out + mark;
}

}  // namespace

std::string name(std::string_view identifier) { return escaped(identifier, '`'); }
std::string name(const TableName& table) { return name(table.schema) + "." + name(table.name); }
std::string literal(std::string_view text) { return escaped(text, '\''); }

std::string column_names(const Table& table) {
  return joined(table.columns, ", ", [](const Column& column) { return name(column.name); });
}

}  // namespace rowferry::clickhouse
