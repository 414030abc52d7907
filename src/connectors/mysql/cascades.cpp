#include "connectors/mysql/cascades.h"

#include <algorithm>
#include <set>

#include "connectors/mysql/catalog.h"

namespace rowferry::mysql {

namespace {

Result<void> check_not_hidden(Server& server, const TableName& table) {
  const Result<TextRows> read = server.query(fmt::format("SELECT 1 FROM {} LIMIT 0", quote(table)));
  if (read || read.error().fault == Fault::unsafe) return {};  // It is not there.
  if (read.error().fault != Fault::refused) return Failure(read.error());
  return fail(Fault::refused,
              "changes to {} cascade into the job, and this account may not read it", table.text())
      .hint("GRANT SELECT ON {} TO {};", quote(table), server.account());
}

}  // namespace

Result<std::vector<ForeignKey>> CascadeFinder::leading_to(const Table& table) {
  std::vector<ForeignKey> found = *TRY(acting_keys(table));
  std::set<TableName> visited{table.name};
  for (std::size_t next = 0; next < found.size(); ++next) {
    if (!visited.insert(found[next].parent).second) continue;
    if (const Table* const parent = TRY(definition(found[next].parent)))
      std::ranges::copy(*TRY(acting_keys(*parent)), std::back_inserter(found));
  }
  return found;
}

Result<const Table*> CascadeFinder::definition(const TableName& parent) {
  auto known = parents_.find(parent);
  if (known == parents_.end()) {
    const Catalog catalog = TRY(read_table(server_, parent));
    // The catalog also hides what we may not read, and with it that table's own parents.
    if (catalog.entries.empty()) TRY(check_not_hidden(server_, parent));
    known = parents_.emplace(parent, std::nullopt).first;
    if (!catalog.entries.empty()) known->second = catalog.entries.front().table;
  }
  const std::optional<Table>& table = known->second;
  return table ? &*table : nullptr;
}

Result<const std::vector<ForeignKey>*> CascadeFinder::acting_keys(const Table& table) {
  const auto [known, is_new] = keys_.try_emplace(table.name);
  std::vector<ForeignKey>& keys = known->second;
  if (!is_new || !table.traits.contains(trait::has_foreign_keys)) return &keys;
  // A table that is gone has no keys; the log will come to the statement that dropped it.
  if (TRY(definition(table.name)) == nullptr) return &keys;
  const TextRows created = TRY(server_.query("SHOW CREATE TABLE " + quote(table.name)));
  keys = parse_foreign_keys(created.at(0).at(1), table.name.schema);
  std::erase_if(keys,
                [](const ForeignKey& key) { return !key.acts_on_delete && !key.acts_on_update; });
  return &keys;
}

}  // namespace rowferry::mysql
