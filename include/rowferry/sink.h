#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

// `rowferry load` as a library: writes JSON objects into an existing table of any target.
namespace rowferry {

enum class SinkMode : std::uint8_t {
  append,  // Each object is a row, which replaces one that has its key.
  upsert,  // A changelog: `_op` is insert, update_after, update_before or delete.
};

enum class Delivery : std::uint8_t {
  at_least_once,
  exactly_once,  // Refused, with the reason.
};

struct SinkOptions {
  std::string url;  // A target, as on the command line.
  std::string table;
  SinkMode mode = SinkMode::append;
  Delivery delivery = Delivery::at_least_once;
  std::size_t max_record_bytes = std::size_t{16} << 20;

  // A flush begins by itself when one of these is reached.
  std::size_t flush_rows = 50'000;
  std::size_t flush_bytes = std::size_t{4} << 20;
  std::chrono::milliseconds flush_interval{1000};

  // For a lost connection. The pause doubles, up to 32 times the interval.
  unsigned retries = 10;
  std::chrono::milliseconds retry_interval{1000};
};

// A Cassandra or ScyllaDB table, without writing a URL.
struct [[gnu::visibility("default")]] CassandraTable {
  std::string contact_points = "127.0.0.1";  // With commas between them.
  std::uint16_t port = 9042;
  std::string username;  // Empty where the cluster has no logins.
  std::string password;
  std::uint32_t connect_timeout_ms = 5000;
  std::string keyspace;  // Required.
  std::string table;     // Required.

  SinkOptions options() const;
};

struct SinkError {
  enum class Sort : std::uint8_t {
    usage,        // The options are wrong, or the sink is closed.
    bad_record,   // It changed nothing, and the sink can go on.
    failed,       // The target did not take a flush.
    unreachable,  // The target stayed unreachable, or refused the login.
  };

  Sort sort;
  std::string message;
  std::string remedy;  // May be empty.
};

// For one thread at a time. Once a flush has failed, every call fails: open another sink, and write
// again all that came after the last flush or barrier that succeeded.
class [[gnu::visibility("default")]] Sink {
 public:
  using Outcome = std::expected<void, SinkError>;

  static std::expected<Sink, SinkError> open(const SinkOptions& options);

  Sink(Sink&& other) noexcept;
  Sink& operator=(Sink&& other) noexcept;
  // Closes it. Call `close` to learn how that went.
  ~Sink();

  // Checks one JSON object and buffers it. Waits only while the buffer is full.
  Outcome write(std::string_view json);

  // Waits until all that was written is durable.
  Outcome flush();

  // The same without waiting: the sink's own thread calls `on_durable` then, in the order of the
  // barriers, and never after a failure. It must not throw, nor call the sink.
  Outcome barrier(std::function<void()> on_durable);

  // Flushes, and lets go of the connections.
  Outcome close();

 private:
  struct State;

  explicit Sink(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace rowferry
