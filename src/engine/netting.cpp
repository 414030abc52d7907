#include "engine/netting.h"

#include <memory_resource>
#include <unordered_map>

namespace rowferry {
namespace {

struct Outcome {
  Row last;
  std::int64_t balance;  // Copies added, less copies taken away.
};

std::string_view copy_into(std::pmr::memory_resource& arena, std::string_view bytes) {
  char* const copy = static_cast<char*>(arena.allocate(bytes.size(), 1));
  return {copy, bytes.copy(copy, bytes.size())};
}

}  // namespace

Batch net(const Table& table, const std::vector<const Batch*>& changes) {
  std::size_t rows = 0;
  for (const Batch* batch : changes) rows += batch->rows();
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<std::string_view, std::size_t> places(rows, &arena);
  std::vector<Outcome> outcomes;  // In the order of first change, which is often that of the key.
  RowIdentity identity(table);
  for (const Batch* batch : changes) {
    for (const Row row : *batch) {
      std::string_view key = identity.of(row);
      auto place = places.find(key);
      if (place == places.end()) {
        if (!table.is_keyless()) key = copy_into(arena, key);
        place = places.emplace(key, outcomes.size()).first;
        outcomes.push_back({row, 0});
      }
      Outcome& outcome = outcomes[place->second];
      outcome = {row, outcome.balance + (takes_away(row.op()) ? -1 : 1)};
    }
  }

  Batch netted(table.id);
  for (const auto& [last, balance] : outcomes) {
    // With a key, an insert and a delete leave a delete: a chunk may have seen the row in between.
    const std::int64_t last_alone = takes_away(last.op()) ? -1 : 1;
    const std::int64_t copies = table.is_keyless() ? balance : last_alone;
    for (std::int64_t i = 0; i < std::abs(copies); ++i)
      netted.add_row(copies < 0 ? Op::remove : Op::insert, last.cells());
  }
  return netted;
}

}  // namespace rowferry
