#include "connectors/mysql/target/open_table.h"

#include "connectors/mysql/target/listed_columns.h"
#include "mapping/plan.h"
#include "model/target.h"
#include "model/value_text.h"

namespace rowferry::mysql {
namespace {

OpenTable::Field field_for(const Site& site, const Column& column, const ListedColumn& listed) {
  const Kind kind = column.type.kind;
  const bool is_utf8 = listed.collation.empty() || listed.collation.starts_with("utf8mb4");
  const bool is_exact = !is_textual(kind) || listed.collation == "utf8mb4_0900_bin" ||
                        listed.collation == "utf8mb4_nopad_bin";
  return {.name = quote(column.name),
          .values = ValueWriter(column.type, listed.declared, site.system == System::mysql),
          .is_utf8 = is_utf8,
          .needs_decoding =
              !is_utf8 || listed.declared == "json" || kind == Kind::uuid || kind == Kind::inet,
          .equals_exactly = is_exact && !is_real(kind),
          .equals_as_key = is_exact || listed.collates_as(column)};
}

std::vector<std::string> other_columns_of(const Table& table,
                                          const std::vector<ListedColumn>& listed) {
  const std::vector<const Column*> ours = table.all_columns();
  std::vector<std::string> names;
  for (const ListedColumn& column : listed) {
    const auto is_it = [&](const Column* each) {
      return equal_ignoring_case(each->name, column.name);
    };
    if (!column.is_generated && std::ranges::none_of(ours, is_it))
      names.push_back(quote(column.name));
  }
  return names;
}

}  // namespace

Result<OpenTable> OpenTable::of(const Site& site, Connection& connection, const Table& table) {
  OpenTable opened{table, site.path(table.name)};
  const Result<void> held = connection.execute("DELETE FROM " + opened.path + " WHERE 1 = 0");
  if (!held && !is_missing_table(held.error())) return Failure(held.error());
  const std::vector<ListedColumn> listed = TRY(list_columns(site, connection, table.name));
  opened.has_other_columns = listed.size() > table.all_columns().size();
  opened.takes_upserts =
      std::ranges::count_if(listed, &ListedColumn::is_in_key) == std::ssize(table.key.parts);
  for (const Column& column : table.columns) {
    const ListedColumn* const found = find_listed(listed, column.name);
    const std::optional<Type> type = found == nullptr ? std::nullopt : found->type_for(column.type);
    if (found == nullptr || !type || !stores_alike(*type, column.type))
      return column_was_altered(table.name, column.name);
    opened.takes_upserts &= found->is_in_key == table.is_in_key(opened.fields.size());
    opened.fields.push_back(field_for(site, column, *found));
  }
  if (opened.has_other_columns) opened.other_columns = other_columns_of(table, listed);
  // MariaDB checks a unique index on long values before the primary key.
  if (site.system == System::mariadb && opened.takes_upserts) {
    opened.takes_upserts =
        std::ranges::none_of(TRY(list_indexes(connection, opened.path)), &ListedIndex::is_hashed);
  }
  return opened;
}

Result<void> OpenTable::check(Row row) const {
  Packed<Cell> cells = row.begin();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Cell cell = cells.next();
    const std::string_view objection = fields[i].values.objection(cell);
    if (objection.empty()) [[likely]]
      continue;
    const Column& column = table.columns[i];
    return fail(Fault::unsafe, "{}.{}, in the row {}: {} {} (the target's type is {})",
                table.name.text(), column.name, show_key(table, row), show_value(column.type, cell),
                objection, column.native_type)
        .hint("give the target's column another type");
  }
  return {};
}

}  // namespace rowferry::mysql
