#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "model/error.h"
#include "model/url.h"
#include "wire/hang_up.h"

struct pg_conn;
struct pg_result;

namespace rowferry::postgres {

// A small result, with NULL as the empty string.
using TextRows = std::vector<std::vector<std::string>>;

struct BinaryParameter {
  std::uint32_t type;
  std::string_view value;
};

using BinaryRow = std::vector<std::optional<std::string_view>>;

// One connection, for one thread at a time.
class Connection {
 public:
  // The URL's options are libpq's, and what it leaves out comes from libpq's usual places.
  static Result<std::unique_ptr<Connection>> open(const Url& url, const std::stop_token& stop);

  // 18.1 is 180001.
  int version() const;

  // The code of the last error that the server reported.
  const std::string& sqlstate() const { return sqlstate_; }

  // Any number of statements, in one round trip.
  Result<void> execute(const std::string& sql);
  // Without parameters it too takes several statements, and gives the last one's rows.
  Result<TextRows> query(const std::string& sql, const std::vector<std::string>& parameters = {});
  // Returns how many rows the statement changed.
  Result<std::uint64_t> change(const std::string& sql, std::span<const BinaryParameter> parameters);

  // Hands over each row as it comes. A failure of `on_row` ends the connection.
  Result<void> fetch(const std::string& sql, std::span<const BinaryParameter> parameters,
                     const std::function<Result<void>(const BinaryRow&)>& on_row);

  Result<void> begin_copy_in(const std::string& sql);
  Result<void> send_copy_data(std::string_view data);
  Result<void> end_copy_in();

  // A failure of `on_message` ends the connection.
  Result<void> copy_out(const std::string& sql,
                        const std::function<Result<void>(std::string_view)>& on_message);

 private:
  using Reply = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  Connection(pg_conn* handle, std::string shown);

  Result<Reply> checked(pg_result* raw);
  Result<Reply> run(const std::string& sql, const std::vector<std::string>& parameters);
  Result<void> send(const std::string& sql, std::span<const BinaryParameter> parameters);
  Result<void> finish_copy();
  Result<Reply> last_reply();
  Failure lost() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
  std::string shown_;
  std::string sqlstate_;
  std::optional<HangUpOnStop> socket_;
  struct Usage {
    int count = 0;
    std::string prepared_as;
  };
  std::map<std::string, Usage> statements_;  // Of `query`, with parameters.
};

}  // namespace rowferry::postgres
