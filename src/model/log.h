#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "model/batch.h"
#include "model/error.h"
#include "model/selection.h"

namespace rowferry {

// A place between two transactions of a log: versioned text that only its source can compare.
struct Position {
  std::string token;

  bool operator==(const Position&) const = default;
};

// A transaction is a Begin, its Batches in order, and a Commit. Only committed ones are delivered.
struct Begin {
  Position end;
};

// Everything up to `position` has been delivered. It also comes alone, as a heartbeat, when the log
// has moved without touching the tables, or has been quiet for a moment.
struct Commit {
  Position position;
  // When the source committed. Empty once the stream has reached the end of the log.
  std::optional<std::chrono::sys_seconds> time;
};

using Event = std::variant<Begin, Batch, Commit>;

class EventStream {
 public:
  virtual ~EventStream() = default;
  // Waits for the next event. Whatever the stream cannot pass on faithfully is an error.
  virtual Result<Event> next() = 0;
};

struct Subscription {
  Table table;
  Position from;  // The table had this definition there, and earlier changes are not wanted.
};

// Which new tables the stream must stop for, because the job would miss their rows.
struct Newcomers {
  Selection selection;
  Position after;  // The job's tables were listed after this.
};

// A source's record of changes. Safe to use from several threads.
class Log {
 public:
  virtual ~Log() = default;

  // Fails, with the cure, unless every change to these tables reaches the log in a usable form.
  virtual Result<void> check_settings(const std::vector<TableName>& tables) = 0;
  // Fails unless the log can be read from `position`: it may be purged, or another server's.
  virtual Result<void> check_position(const Position& position) = 0;

  // A position such that every later snapshot sees all that came before it.
  virtual Result<Position> mark() = 0;
  // The end of the log: no snapshot that is already open sees anything after it.
  virtual Result<Position> head() = 0;

  // Whether `later` is at or past `earlier`.
  virtual bool covers(const Position& later, const Position& earlier) const = 0;
  virtual std::string describe(const Position& position) const = 0;

  // The changes to each table after its own position, of which there must be at least one.
  virtual Result<std::unique_ptr<EventStream>> follow(std::vector<Subscription> tables,
                                                      std::optional<Newcomers> newcomers,
                                                      std::stop_token stop) = 0;
};

}  // namespace rowferry
