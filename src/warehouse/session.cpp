#include "warehouse/session.h"

namespace rowferry::warehouse {

Result<bool> Session::transact(const Statements& statements, const std::string& proof) {
  TRY(begin());
  const Result<bool> holds = [&]() -> Result<bool> {
    for (const std::string& statement : statements) TRY(execute(statement));
    return proof.empty() || !TRY(texts(proof, 1)).empty();
  }();
  const Result<void> ended = end(holds.value_or(false));
  TRY(holds);
  TRY(ended);
  return holds;
}

Result<TextRows> Session::texts(const std::string& select, std::size_t columns) {
  TextRows found;
  TRY(query(select, std::vector<Column>(columns), [&](const Batch& rows) {
    for (const Row row : rows)
      for (auto& texts = found.emplace_back(); const Cell cell : row)
        texts.emplace_back(cell.bytes());
    return Result<void>();
  }));
  return found;
}

Result<TextRows> Session::look_up(std::string_view query, const TableName& table,
                                  std::size_t columns) {
  if (query.empty()) return {};
  return texts(filled(query, fmt::arg("schema", literal(vendor_, table.schema)),
                      fmt::arg("table", literal(vendor_, table.name)),
                      fmt::arg("path", literal(vendor_, name(vendor_, table)))),
               columns);
}

Result<std::optional<Table>> Session::describe(const TableName& table) {
  Table found{.name = table};
  for (const auto& row : TRY(look_up(vendor_.catalog.columns, table, 3)))
    found.columns.push_back(listed_column(vendor_, row[0], row[1], row[2].starts_with('Y')));
  if (found.columns.empty()) return std::nullopt;
  for (const auto& row : TRY(look_up(vendor_.catalog.key, table, 1)))
    if (const auto column = found.find_column(row[0])) found.key.parts.push_back({*column});
  return found;
}

// IF NOT EXISTS would need the right to create one.
Result<void> Session::make_schema(const std::string& schema) {
  const std::string_view create = vendor_.dialect.syntax.schema;
  if (create.empty() || schema.empty() ||
      !TRY(look_up(vendor_.catalog.schema, {schema}, 1)).empty())
    return {};
  return execute(filled(create, fmt::arg("name", name(vendor_, schema))));
}

Result<std::vector<std::string>> Session::tables_in(const std::string& schema) {
  std::vector<std::string> names;
  for (auto& row : TRY(look_up(vendor_.catalog.tables, {schema}, 1)))
    names.push_back(std::move(row[0]));
  return names;
}

}  // namespace rowferry::warehouse
