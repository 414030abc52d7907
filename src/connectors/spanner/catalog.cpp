#include "connectors/spanner/catalog.h"

#include "dialects/types.h"
#include "model/target.h"

namespace rowferry::spanner {
namespace {

constexpr const char* list_columns = R"(
  SELECT c.table_name, t.table_type, c.column_name, c.spanner_type, c.is_nullable, c.is_generated
  FROM information_schema.columns c JOIN information_schema.tables t
    ON t.table_schema = c.table_schema AND t.table_name = c.table_name
  WHERE c.table_schema = @p1 AND LOWER(c.table_name) = @p2 ORDER BY c.ordinal_position)";

constexpr const char* list_index_columns = R"(
  SELECT i.index_name, i.index_type, i.index_state, i.spanner_is_managed, c.column_name
  FROM information_schema.indexes i JOIN information_schema.index_columns c
    ON c.table_schema = i.table_schema AND c.table_name = i.table_name
      AND c.index_name = i.index_name
  WHERE i.table_schema = @p1 AND i.table_name = @p2 ORDER BY i.index_name, c.ordinal_position)";

std::string default_schema(const Connection& connection) {
  return connection.speaks_postgresql() ? "public" : "";
}

Result<void> add_key_and_indexes(const Connection& connection, StoredTable& stored) {
  Table& table = stored.table;
  for (const auto& row :
       TRY(connection.query(list_index_columns, {default_schema(connection), table.name.name}))) {
    if (row[1] != "PRIMARY_KEY") {
      if (stored.find_index(row[0]) == nullptr)
        stored.indexes.push_back({row[0], 0, row[2] == "READ_WRITE", row[3] == "YES"});
      ++stored.indexes.back().columns;
    } else if (const std::optional<std::size_t> column = table.find_column(row[4])) {
      table.key.parts.push_back({*column});
    } else {
      return cannot_write_key(table.name, row[4]);
    }
  }
  if (!table.is_keyless()) return {};
  return fail(Fault::unsafe, "the target's table {} has no key, so it holds one row at most",
              table.name.text());
}

}  // namespace

const StoredIndex* StoredTable::find_index(std::string_view name) const {
  const auto found = std::ranges::find_if(
      indexes, [&](const StoredIndex& index) { return equal_ignoring_case(index.name, name); });
  return found == indexes.end() ? nullptr : &*found;
}

Result<bool> has_table(const Connection& connection, const std::string& name) {
  return !TRY(connection.query("SELECT table_name FROM information_schema.tables "
                               "WHERE table_schema = @p1 AND table_name = @p2",
                               {default_schema(connection), name}))
              .empty();
}

Result<std::optional<StoredTable>> find_table(const Connection& connection,
                                              const std::string& name) {
  const TextRows columns =
      TRY(connection.query(list_columns, {default_schema(connection), lower_case(name)}));
  if (columns.empty()) return std::nullopt;
  if (columns[0][1] != "BASE TABLE") {
    return is_no_table(name);
  }
  StoredTable stored{.table = {.name = {"", columns[0][0]}}, .all_columns = columns.size()};
  for (std::uint32_t id = 0; const auto& row : columns) {
    const std::optional<StoredType> type = named_type(connection.dialect(), row[3]);
    if (type && row[5] == "NEVER")
      stored.table.columns.push_back({++id, row[2], type->type, row[4] == "YES", row[3]});
  }
  TRY(add_key_and_indexes(connection, stored));
  return stored;
}

Result<StoredTable> table_in_place(const Connection& connection, const std::string& name) {
  std::optional<StoredTable> stored = TRY(find_table(connection, name));
  if (stored) return *std::move(stored);
  return fail(Fault::unsafe, "the target's table {} has been dropped", name)
      .hint("copy the table again with --recopy");
}

Result<std::vector<ExistingIndex>> all_indexes(const Connection& connection) {
  std::vector<ExistingIndex> all;
  for (const auto& row :
       TRY(connection.query("SELECT table_name, index_name FROM information_schema.indexes "
                            "WHERE table_schema = @p1 AND index_type <> 'PRIMARY_KEY'",
                            {default_schema(connection)})))
    all.push_back({{"", row[0]}, row[1]});
  return all;
}

}  // namespace rowferry::spanner
