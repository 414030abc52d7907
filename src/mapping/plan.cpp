#include "mapping/plan.h"

#include <algorithm>

#include "mapping/column_fit.h"

namespace rowferry {
namespace {

void plan_columns(TablePlan& plan, const Dialect& dialect) {
  NameScope names(dialect, NameOf::column);
  const bool in_family = plan.stays_in_family();
  for (const Column& column : plan.source.columns) {
    const bool in_key = plan.source.is_in_key(plan.target.columns.size());
    StoredType stored = dialect.column_type(column.type, in_key);
    const bool nullable =
        in_key ? column.nullable && in_family : column.nullable || dialect.is_partitioned;
    plan.target.columns.push_back({.id = column.id,
                                   .name = names.assign(column.name),
                                   .type = std::move(stored.type),
                                   .nullable = nullable,
                                   .native_type = std::move(stored.native_type),
                                   .is_static = column.is_static && in_family});
  }
}

bool has_equal(const Index& index, const TablePlan& plan, const Dialect& dialect) {
  if (plan.stays_in_family()) return true;
  const auto is_scalar = [&](const IndexPart& part) {
    return !is_nested(plan.source.columns[part.column].type.kind);
  };
  return !dialect.is_partitioned && std::ranges::all_of(index.parts, is_scalar);
}

void plan_indexes(TablePlan& plan, const Dialect& dialect, TableNames& names) {
  Table& target = plan.target;
  target.key = plan.source.key;
  if (!target.is_keyless()) target.key.name = names.assign_index(target.name, "pkey");
  if (dialect.is_partitioned && !target.is_keyless())
    target.partition_parts = std::max<std::size_t>(plan.source.partition_parts, 1);
  for (Index index : plan.source.indexes) {
    if (!has_equal(index, plan, dialect)) continue;
    index.name = plan.stays_in_family() ? names.assign_beside(target.name, index.name)
                                        : names.assign_index(target.name, index.name);
    target.indexes.push_back(std::move(index));
  }
}

Table target_for(const Table& source, const Dialect& dialect, TableNames& names) {
  Table target{
      .id = source.id, .name = names.assign(source.name), .family = std::string(dialect.family)};
  if (!source.family.empty() && source.family == target.family) {
    target.traits = source.traits;
    target.has_stamps = source.has_stamps;
  }
  return target;
}

}  // namespace

std::vector<TablePlan> plan_tables(std::vector<Table> sources, const Dialect& dialect,
                                   TableNames& names) {
  std::vector<TablePlan> plans;
  plans.reserve(sources.size());
  for (Table& source : sources) {
    Table target = target_for(source, dialect, names);
    plans.push_back({std::move(source), std::move(target)});
  }
  // After all tables, so that no index takes a table's name.
  for (TablePlan& plan : plans) {
    plan_columns(plan, dialect);
    plan_indexes(plan, dialect, names);
  }
  return plans;
}

Result<void> adopt(TablePlan& plan, const ExistingTable& existing, const Dialect& dialect) {
  constexpr std::string_view remedy = "change that table, or drop it so that rowferry creates it";
  for (std::size_t i = 0; i < plan.target.columns.size(); ++i) {
    Column& column = plan.target.columns[i];
    const Column& source = plan.source.columns[i];
    const auto found = std::ranges::find(existing.columns, column.name, &Column::name);
    if (found == existing.columns.end()) {
      return fail(Fault::unsafe, "the target's table {} has no column {} that rowferry can write",
                  plan.target.name.text(), column.name)
          .hint("{}", remedy);
    }
    if (!ColumnFit::between(source, *found, dialect)) {
      return fail(Fault::unsafe, "the target's column {}.{} is {}, which cannot hold a {} exactly",
                  plan.target.name.text(), column.name, found->native_type, source.native_type)
          .hint("{}", remedy);
    }
    column = *found;
  }
  if (existing.partition_parts > 0) {
    plan.target.key = existing.key;
    plan.target.partition_parts = existing.partition_parts;
  }
  plan.target.indexes.clear();
  plan.origin = Origin::adopted;
  return {};
}

bool stores_alike(const Type& left, const Type& right) {
  const auto storage = [](const Type& type) {
    const bool plain_text = is_textual(type.kind) && type.kind != Kind::json;
    return std::tuple(plain_text ? Kind::text : type.kind, type.kind == Kind::bytes ? 0 : type.size,
                      type.scale, type.padded);
  };
  return storage(left) == storage(right) &&
         std::ranges::equal(left.elements, right.elements, same_values);
}

bool is_as_planned(const TablePlan& plan, const ExistingTable& existing) {
  return std::ranges::equal(
      plan.target.columns, existing.columns, [](const Column& planned, const Column& found) {
        return planned.name == found.name && stores_alike(planned.type, found.type);
      });
}

void add_left_behind(const TablePlan& plan, LeftBehind& left_behind) {
  const auto& [source, target, origin] = plan;
  if (source.has_stamps && !target.has_stamps)
    left_behind["write times and TTLs"].push_back(source.name.text());
  for (const Index& index : source.indexes) {
    if (!std::ranges::contains(target.indexes, index.parts, &Index::parts))
      left_behind["indexes"].push_back(source.name.text() + "." + index.name);
  }
}

std::vector<std::string> renamings(const TablePlan& plan, const Dialect& dialect) {
  const auto& [source, target, origin] = plan;
  std::vector<std::string> lines;
  if (source.name.name != target.name.name || (dialect.has_schemas && source.name != target.name))
    lines.push_back(fmt::format("{} is named {}", source.name.text(), target.name.text()));
  for (std::size_t i = 0; i < source.columns.size(); ++i) {
    if (source.columns[i].name != target.columns[i].name) {
      lines.push_back(fmt::format("{}.{} is named {}", source.name.text(), source.columns[i].name,
                                  target.columns[i].name));
    }
  }
  return lines;
}

}  // namespace rowferry
