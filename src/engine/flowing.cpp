#include "engine/flowing.h"

namespace rowferry {

std::set<TableId> tables_that_can_flow(const std::vector<const TableState*>& tables) {
  std::set<TableId> flowing;
  std::map<TableName, TableId> passed_through;
  for (const TableState* const table : tables) {
    const Table& source = table->plan.source;
    if (table->progress.phase == Phase::in_step) flowing.insert(source.id);
    if (std::ranges::any_of(source.references, &Reference::acts))
      passed_through[source.name] = source.id;
  }
  for (std::size_t before = 0; std::exchange(before, flowing.size()) != flowing.size();) {
    for (const TableState* const child : tables) {
      for (const Reference& reference : child->plan.source.references) {
        const auto parent = passed_through.find(reference.parent);
        if (!reference.acts() || parent == passed_through.end()) continue;
        if (!flowing.contains(child->id())) flowing.erase(parent->second);
        if (!flowing.contains(parent->second)) flowing.erase(child->id());
      }
    }
  }
  return flowing;
}

}  // namespace rowferry
