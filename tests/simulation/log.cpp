#include <thread>

#include "connectors/mysql/log/stream.h"
#include "scheduler.h"
#include "source.h"

namespace rowferry::simulation {
namespace {

using namespace std::chrono_literals;

mysql::Place in_only_file(std::uint64_t place) { return {"log.1", place}; }

Position position_of(std::uint64_t place) {
  return mysql::LogPosition{in_only_file(place)}.encode();
}

Failure was_purged(std::uint64_t place) {
  return fail(Fault::expired, "the log at {} has been purged", place);
}

class Feed final : public mysql::EventFeed {
 public:
  Feed(World& world, const Database& database, mysql::Place from, std::stop_token stop)
      : world_(world), database_(database), place_(std::move(from)), stop_(std::move(stop)) {}

  const mysql::Place& place() const override { return place_; }

  // It gets all that is logged when it asks.
  Result<binlog::RawEvent> next() override {
    for (const auto heartbeat = elapsed() + 100ms; place_.offset >= received_;) {
      if (elapsed() > heartbeat)
        return binlog::RawEvent{.type = binlog::EventType::heartbeat, .end_offset = 1};
      std::this_thread::sleep_for(world_.delay(5ms));
      TRY(world_.travel("", stop_));
      if (database_.is_purged(place_.offset)) return was_purged(place_.offset);
      received_ = std::min<std::uint64_t>(database_.head(), place_.offset + world_.roll(100));
    }
    event_ = database_.event(place_.offset++);
    return binlog::RawEvent{.type = event_.type, .time = 1, .end_offset = 1, .body = event_.body};
  }

 private:
  World& world_;
  const Database& database_;
  mysql::Place place_;
  std::stop_token stop_;
  std::uint64_t received_ = 0;
  Database::Logged event_{};
};

class Informant final : public mysql::Informant {
 public:
  explicit Informant(const Database& database) : database_(database) {}

  bool is_mariadb() const override { return false; }
  bool folds_names() const override { return false; }
  Result<std::string> stored_name(const std::string& typed) override { return typed; }
  Result<const mysql::Charset*> charset(const std::string& /*name*/) override { return nullptr; }

  Result<mysql::ddl::Encoding> encoding_of_collation(unsigned /*id*/) override {
    return mysql::ddl::Encoding{"utf8mb4"};
  }

  Result<mysql::ddl::Encoding> encoding_of_database(const std::string& /*name*/) override {
    return encoding_of_collation(0);
  }

  Result<binlog::TableFacts> facts_about(Table table) override {
    const std::size_t columns = table.columns.size();
    return binlog::TableFacts{std::move(table), std::vector<const mysql::Charset*>(columns)};
  }

  Result<std::optional<Table>> table(const TableName& name) override {
    const Relations& now = database_.at(database_.visible());
    return now.contains(name.name) ? std::optional(now.at(name.name).listed) : std::nullopt;
  }

  Result<std::optional<Table>> table_at(const TableName& /*name*/,
                                        const mysql::Place& /*place*/) override {
    return std::nullopt;
  }

 private:
  const Database& database_;
};

}  // namespace

std::uint64_t place_of(const Position& position) {
  return mysql::LogPosition::decode(position).value_or(mysql::LogPosition()).at.offset;
}

Result<void> SimulatedLog::check_position(const Position& position) {
  TRY(world_.travel("check a position"));
  return database_.is_purged(place_of(position)) ? was_purged(place_of(position)) : Result<void>();
}

Result<Position> SimulatedLog::mark() {
  Position position = TRY(head());
  while (database_.visible() < place_of(position)) TRY(world_.travel(""));
  return position;
}

Result<Position> SimulatedLog::head() {
  TRY(world_.travel(""));
  world_.note(fmt::format("the head is {}", database_.head()));
  return position_of(database_.head());
}

bool SimulatedLog::covers(const Position& later, const Position& earlier) const {
  return place_of(earlier) != 0 && place_of(later) >= place_of(earlier);
}

std::string SimulatedLog::describe(const Position& position) const {
  return std::to_string(place_of(position));
}

Result<std::unique_ptr<EventStream>> SimulatedLog::follow(Following following,
                                                          std::stop_token stop) {
  auto tables = TRY(mysql::FollowedTables::of(std::make_unique<Informant>(database_), following));
  const mysql::Place start = tables->start().read_from();
  TRY(world_.travel(fmt::format("follow from {}", start.offset), stop));
  return mysql::make_stream(std::make_unique<Feed>(world_, database_, start, std::move(stop)),
                            std::move(tables), std::nullopt, spool_);
}

}  // namespace rowferry::simulation
