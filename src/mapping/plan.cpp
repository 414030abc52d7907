#include "mapping/plan.h"

#include <algorithm>

#include "mapping/column_fit.h"

namespace rowferry {
namespace {

void plan_columns(TablePlan& plan, const Dialect& dialect) {
  NameScope names(dialect, NameOf::column);
  for (const Column& column : plan.source.columns) {
    StoredType stored = dialect.column_type(column.type);
    plan.target.columns.push_back({.id = column.id,
                                   .name = names.assign(column.name),
                                   .type = std::move(stored.type),
                                   .nullable = column.nullable,
                                   .native_type = std::move(stored.native_type)});
  }
}

void plan_indexes(TablePlan& plan, TableNames& names) {
  Table& target = plan.target;
  target.key = plan.source.key;
  if (!target.is_keyless()) target.key.name = names.assign_index(target.name, "pkey");
  target.indexes = plan.source.indexes;
  for (Index& index : target.indexes) index.name = names.assign_index(target.name, index.name);
}

}  // namespace

std::vector<TablePlan> plan_tables(std::vector<Table> sources, const Dialect& dialect,
                                   TableNames& names) {
  std::vector<TablePlan> plans;
  plans.reserve(sources.size());
  for (Table& source : sources) {
    Table target{.id = source.id, .name = names.assign(source.name)};
    plans.push_back({std::move(source), std::move(target)});
  }
  // After all tables, so that no index takes a table's name.
  for (TablePlan& plan : plans) {
    plan_columns(plan, dialect);
    plan_indexes(plan, names);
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
  return storage(left) == storage(right);
}

bool is_as_planned(const TablePlan& plan, const ExistingTable& existing) {
  return std::ranges::equal(
      plan.target.columns, existing.columns, [](const Column& planned, const Column& found) {
        return planned.name == found.name && stores_alike(planned.type, found.type);
      });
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
