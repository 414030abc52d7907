#include "world.h"

#include <xxhash.h>

#include <thread>

#include "engine/workers.h"
#include "scheduler.h"

namespace rowferry::simulation {

using namespace std::chrono_literals;

Batch batch_of(const Table& table, const std::vector<Record>& records) {
  Batch batch(table.id);
  for (const Record& record : records) {
    batch.begin_row(Op::insert);
    for (const Column& column : table.columns) {
      const Value& value = record.at(column.name);
      value ? batch.add(*value) : batch.add_null();
    }
    batch.end_row();
  }
  return batch;
}

Record record_of(const Table& table, Row row) {
  Record record;
  for (auto column = table.columns.begin(); const Cell cell : row)
    record[(column++)->name] = cell.has_value() ? Value(cell.as<std::int64_t>()) : Value();
  return record;
}

World::World(std::uint64_t seed, bool is_told) : seed_(seed), is_told_(is_told), dice_(seed) {
  seed_scheduler(seed);
  weather.target_commits = one_in(2) ? Commits::everything : Commits(1 + roll(2));
  weather.has_short_retention = one_in(12);
  weather.between_transactions = weather.has_short_retention ? 200ms : 500us * (1 << roll(6));
  if (weather.has_short_retention) return;
  weather.has_busy_keyless_table = seed % 10 == 0 && weather.target_commits != Commits::one_row;
  if (weather.has_busy_keyless_table) {
    weather.between_transactions = 2ms;
    return;
  }
  weather.has_ddl = one_in(2);
  weather.has_cascades = one_in(2);
  weather.has_partial_rows = one_in(4) && weather.target_commits != Commits::one_row;
  weather.has_faults = !one_in(4);
  note(fmt::format("target {}, DDL {}, cascades {}, partial rows {}, faults {}",
                   int(weather.target_commits), weather.has_ddl, weather.has_cascades,
                   weather.has_partial_rows, weather.has_faults));
}

std::chrono::microseconds World::delay(std::chrono::microseconds usual) {
  const std::size_t longest = usual.count() * (one_in(20) ? 40 : 2);
  return std::chrono::microseconds(1 + roll(longest));
}

Result<void> World::travel(std::string_view what, const std::stop_token& stop) {
  std::this_thread::sleep_for(delay(1ms));
  if (is_killed) return fail(Fault::refused, "the process was killed");
  if (stop.stop_requested()) return interrupted();
  if (weather.has_faults && one_in(300)) {
    ++faults;
    return fail(Fault::unreachable, "the connection was cut at {}", what);
  }
  if (!what.empty()) note(what);
  return {};
}

void World::note(std::string_view event) {
  digest_ = XXH3_64bits_withSeed(event.data(), event.size(), digest_ + elapsed().count());
  if (is_told_)
    fmt::println("{:10.3f} {}", std::chrono::duration<double>(elapsed()).count(), event);
}

void World::refute(std::string_view finding) const {
  fmt::println("seed {} fails: {}", seed_, finding);
  std::fflush(stdout);
  std::_Exit(1);
}

}  // namespace rowferry::simulation
