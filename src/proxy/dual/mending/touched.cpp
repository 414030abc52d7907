#include "proxy/dual/mending/touched.h"

#include "dialects/cassandra.h"
#include "formats/cql/syntax/reader.h"
#include "formats/cql/values.h"

namespace rowferry::proxy {
namespace {

std::int32_t default_ttl_of(const Table& table) {
  cql::TableDefinition definition;
  const auto options = table.traits.find(cassandra::options_trait);
  if (options != table.traits.end())
    std::ignore = cql::SyntaxReader(options->second).add_options(definition);
  return parse_number<std::int32_t>(definition.options["default_time_to_live"]).value_or(0);
}

void add_key(const Table& table, const bigtable::Key& values, bool stands_for_all, Batch& keys) {
  keys.begin_row(Op::insert);
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    if (i < values.size()) {
      cql::add_value(table.columns[i].type, values[i], i < table.partition_parts, keys);
    } else {
      stands_for_all ? keys.add_absent() : keys.add_null();
    }
  }
  keys.end_row();
}

Result<void> note_keys(const ModificationPlan& plan, const Context& context, Touched& touched) {
  const Restrictions& where = plan.where();
  touched.names_rows = where.names_rows() || !plan.removes_rows();
  const auto rows =
      where.names_rows() ? TRY(where.prefixes(context)) : std::map<std::string, bigtable::Key>{{}};
  const std::vector<bigtable::Key> partitions = TRY(where.partitions(context));
  if (rows.size() * partitions.size() > max_combinations) return too_many_combinations();
  for (const bigtable::Key& partition : partitions) {
    for (const auto& [position, clustering] : rows) {
      bigtable::Key values = partition;
      values.append_range(clustering);
      add_key(touched.table->table(), values, !touched.names_rows, touched.keys);
    }
  }
  return {};
}

// Cassandra gives a list's elements new places each time, so even setting one twice doubles it.
Result<void> note_columns(const ModificationPlan& plan, const Context& context, Touched& touched) {
  const TableSchema& table = *plan.table();
  for (const Operation& operation : plan.operations()) {
    const Type& type = table.type(operation.column());
    touched.effect.columns.insert(operation.column());
    touched.is_repeatable &=
        operation.removes_column() || type.kind != Kind::list || !type.by_element;
    touched.is_repeatable &= type.variety != Variety::counter;
  }
  for (std::size_t i = table.key_size(); plan.removes_rows() && i < table.table.columns.size();
       ++i) {
    if (!table.is_static(i)) touched.effect.columns.insert(i);
    touched.is_repeatable &= table.type(i).variety != Variety::counter;
  }
  touched.effect.expires = TRY(plan.lifetime(context, 0)).expires;
  touched.is_repeatable &= touched.effect.expires == Stamp::never || plan.removes_rows();
  return {};
}

Result<Touched> touched_by(cql::Modification part, std::shared_ptr<const KnownTable> table,
                           std::size_t markers, cql::Call call) {
  // Only its keys and columns count here.
  part.conditions.clear();
  part.if_exists.reset();
  Plan bound{.markers = std::vector<ColumnSpec>(markers, {.type = {Kind::bytes}})};
  Binder binder(*table->schema, table->types, bound.markers);
  const ModificationPlan plan = TRY(ModificationPlan::of(table->schema, binder, part));
  // Markers that are not this part's have no name.
  for (std::size_t i = 0; i < markers && !call.names.empty(); ++i) {
    if (!bound.markers[i].name.empty()) continue;
    call.names.emplace_back();
    call.values.emplace_back();
  }
  TRY(bound.bind(call));
  const std::vector<cql::BoundValue> values = TRY(plan.all_values(call.values));
  Touched touched{std::move(table)};
  touched.effect.inserts = part.verb == cql::Modification::Verb::insert;
  TRY(note_keys(plan, {values}, touched));
  TRY(note_columns(plan, {values}, touched));
  return touched;
}

}  // namespace

std::shared_ptr<const KnownTable> KnownTable::of(Table table) {
  static std::atomic<TableId> last_id = 0;
  table.id = ++last_id;
  table.has_stamps = true;
  KnownTable known{{table, table, table}};
  for (const Type* const type : cassandra::user_types_of(table)) {
    cql::UserType& named = known.types[type->name] = {type->labels};
    for (const Type& field : type->elements) named.field_types.push_back(cql::spell_type(field));
  }
  known.schema = std::make_shared<const TableSchema>(
      TableSchema{.table = table, .default_ttl = default_ttl_of(table)});
  return std::make_shared<const KnownTable>(std::move(known));
}

Result<std::vector<Touched>> touched_by(const Errand& errand, const TableFinder& find) {
  std::vector<Touched> all;
  for (std::size_t i = 0; i < errand.statements.size(); ++i) {
    const Statement& statement = *errand.statements[i];
    for (const cql::Modification& part : statement.modifications())
      if (auto table = TRY(find(statement.table_of(part))))
        all.push_back(TRY(
            touched_by(part, std::move(table), statement.parsed.markers, errand.request.calls[i])));
  }
  return all;
}

}  // namespace rowferry::proxy
