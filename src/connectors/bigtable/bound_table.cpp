#include "connectors/bigtable/bound_table.h"

#include "formats/cql/literals.h"
#include "formats/cql/values.h"

namespace rowferry::bigtable {

TableName full_name(const Database& database, const TableName& name) {
  return {name.schema.empty() ? database.endpoint().own_keyspace() : name.schema, name.name};
}

Result<BoundTable> BoundTable::of(Database& database, const Store& store, const Table& table) {
  const TableName name = full_name(database, table.name);
  BoundTable bound;
  bound.schema_ = database.catalog().current()->find_table(name);
  if (!bound.schema_) bound.schema_ = TRY(database.catalog().refresh())->find_table(name);
  if (!bound.schema_) return fail(Fault::unsafe, "the target has no table {}", name.text());
  for (const Column& column : table.columns) {
    const std::optional<std::size_t> place = bound.schema_->find_column(column.name);
    if (!place || !same_values(bound.schema_->type(*place), column.type)) {
      return fail(Fault::unsafe, "the target's table {} has no column {} of type {}", name.text(),
                  column.name, column.native_type);
    }
    bound.places_.push_back(*place);
  }
  bound.rows_ = database.rows(bound.schema_, &store);
  return bound;
}

Result<cql::Value> BoundTable::value_of(std::size_t column, Cell cell) const {
  if (cell.is_null() || cell.is_absent()) return cql::Value();
  const Type& type = schema_->type(places_[column]);
  Buffer value;
  cql::encode(type, cell, value);
  // What is taken apart must be sound. Any other bytes are stored as they are.
  if (cell.is_garbled() && (type.by_element || places_[column] < schema_->key_size())) {
    if (const Result<void> sound = cql::check_value(type, value.view()); !sound)
      return within(schema_->table.columns[places_[column]].name, sound.error());
  }
  return std::string(value.view());
}

Result<Change> BoundTable::address_of(Row row) const {
  Change change{Key(schema_->partition_size()), Key(schema_->clustering_size())};
  for (std::size_t i = 0; const Cell cell : row) {
    if (i == size()) break;
    const std::size_t column = i++;
    const std::size_t at = places_[column];
    if (at >= schema_->key_size()) continue;
    cql::Value value = TRY(value_of(column, cell));
    if (at < schema_->partition_size()) {
      change.partition[at] = std::move(value).value_or("");
    } else if (!value) {
      change.clustering.reset();
    } else if (change.clustering) {
      (*change.clustering)[at - schema_->partition_size()] = *std::move(value);
    }
  }
  return change;
}

Result<void> BoundTable::look_up(std::span<const Change> addresses, const RowVisitor& visit) const {
  std::vector<Span> spans;
  spans.reserve(addresses.size());  // The slices point into it.
  std::vector<Slice> rows;
  std::vector<Slice> partitions;
  for (const Change& address : addresses) {
    spans.push_back(address.addressed(*schema_));
    (address.clustering || address.span ? rows : partitions)
        .push_back({address.partition, {&spans.back(), 1}});
  }
  TRY(rows_->scan({.slices = rows}, visit));
  return rows_->scan({.slices = partitions, .wants_static_only = true, .expected_rows = 1},
                     [&](LiveRow& row) {
                       return visit(row).transform([](Step) { return Step::next_partition; });
                     });
}

}  // namespace rowferry::bigtable
