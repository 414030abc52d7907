#include "wire/postgres/connection.h"

#include <libpq-fe.h>

#include <map>

#include "model/random_name.h"
#include "model/text.h"

namespace rowferry::postgres {
namespace {

std::map<std::string, std::string> connection_parameters(const Url& url) {
  std::map<std::string, std::string> parameters = url.options;
  const auto host = [](const Address& each) { return each.host; };
  const auto port = [](const Address& each) { return each.port ? std::to_string(*each.port) : ""; };
  parameters.insert({{"host", joined(url.addresses, ",", host)},
                     {"port", joined(url.addresses, ",", port)},
                     {"user", url.user},
                     {"password", url.password.value_or("")},
                     {"dbname", url.database},
                     {"fallback_application_name", "rowferry"},
                     {"connect_timeout", "10"},
                     {"keepalives_idle", "15"},
                     {"keepalives_interval", "5"},
                     {"keepalives_count", "6"}});
  parameters["client_encoding"] = "UTF8";
  return parameters;
}

// libpq's messages run over several lines.
std::string one_line(const char* message) {
  std::string line;
  for (const char letter : std::string_view(message == nullptr ? "" : message)) {
    const bool blank = letter == '\n' || letter == '\t' || letter == ' ';
    if (!blank || !line.ends_with(' ')) line += blank ? ' ' : letter;
  }
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

Fault fault_of(std::string_view sqlstate) {
  const bool passing = sqlstate.empty() || sqlstate.starts_with("08") ||  // The connection.
                       sqlstate.starts_with("57") ||                      // Shutdown or cancel.
                       sqlstate.starts_with("40") ||                      // Deadlock.
                       sqlstate == "53300" || sqlstate == "55P03";  // Too busy; lock time-out.
  if (passing) return Fault::unreachable;
  return sqlstate == "42501" || sqlstate == "25006" ? Fault::refused : Fault::unsafe;
}

}  // namespace

Connection::Connection(PGconn* handle, std::string shown)
    : handle_(handle, PQfinish), shown_(std::move(shown)) {}

Result<std::unique_ptr<Connection>> Connection::open(const Url& url, const std::stop_token& stop) {
  const std::map<std::string, std::string> parameters = connection_parameters(url);
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : parameters) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  std::unique_ptr<Connection> connection(
      new Connection(PQconnectdbParams(names.data(), values.data(), 0), url.shown()));
  PGconn* const handle = connection->handle_.get();
  if (PQstatus(handle) != CONNECTION_OK) {
    // libpq gives no error code here, but a ping tells the three cases apart.
    const std::string reason = one_line(PQerrorMessage(handle));
    const PGPing ping = PQpingParams(names.data(), values.data(), 0);
    if (ping == PQPING_NO_ATTEMPT) return fail(Fault::usage, "{}: {}", url.shown(), reason);
    if (ping != PQPING_OK) {
      return fail(Fault::unreachable, "cannot reach {}: {}", url.shown(), reason)
          .hint("check the host and port, and that the server is running");
    }
    // It may have come up between the two tries.
    PQreset(handle);
    if (PQstatus(handle) != CONNECTION_OK) {
      return fail(Fault::refused, "{} refused the login: {}", url.shown(), reason)
          .hint("check the user, the password, and that the database exists");
    }
  }
  PQsetNoticeProcessor(handle, [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  connection->socket_.emplace(PQsocket(handle), stop);
  return connection;
}

int Connection::version() const { return PQserverVersion(handle_.get()); }

Result<void> Connection::execute(const std::string& sql) {
  TRY(checked(PQexec(handle_.get(), sql.c_str())));
  return {};
}

// Planning a query of the catalog takes longer than running it, so one that recurs is prepared.
Result<Connection::Reply> Connection::run(const std::string& sql,
                                          const std::vector<std::string>& parameters) {
  constexpr int uses_before_preparing = 3;
  PGconn* const handle = handle_.get();
  if (parameters.empty()) return checked(PQexec(handle, sql.c_str()));
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const int count = int(values.size());
  Usage& usage = statements_[sql];
  if (usage.prepared_as.empty()) {
    if (usage.count++ < uses_before_preparing)
      return checked(
          PQexecParams(handle, sql.c_str(), count, nullptr, values.data(), nullptr, nullptr, 0));
    const std::string name = "rowferry_" + random_name(8);
    TRY(checked(PQprepare(handle, name.c_str(), sql.c_str(), count, nullptr)));
    usage.prepared_as = name;
  }
  return checked(
      PQexecPrepared(handle, usage.prepared_as.c_str(), count, values.data(), nullptr, nullptr, 0));
}

Result<TextRows> Connection::query(const std::string& sql,
                                   const std::vector<std::string>& parameters) {
  const Reply reply = TRY(run(sql, parameters));
  TextRows rows;
  for (int row = 0; row < PQntuples(reply.get()); ++row) {
    rows.emplace_back();
    for (int column = 0; column < PQnfields(reply.get()); ++column)
      rows.back().emplace_back(PQgetvalue(reply.get(), row, column));
  }
  return rows;
}

Result<void> Connection::send(const std::string& sql, std::span<const BinaryParameter> parameters) {
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> sizes;
  for (const auto& [type, value] : parameters) {
    types.push_back(type);
    values.push_back(value.data());
    sizes.push_back(int(value.size()));
  }
  const std::vector<int> binary(parameters.size(), 1);
  const int sent = PQsendQueryParams(handle_.get(), sql.c_str(), int(types.size()), types.data(),
                                     values.data(), sizes.data(), binary.data(), 1);
  return sent == 1 ? Result<void>() : lost();
}

Result<std::uint64_t> Connection::change(const std::string& sql,
                                         std::span<const BinaryParameter> parameters) {
  TRY(send(sql, parameters));
  const Reply reply = TRY(last_reply());
  return parse_number<std::uint64_t>(PQcmdTuples(reply.get())).value_or(0);
}

Result<void> Connection::fetch(const std::string& sql, std::span<const BinaryParameter> parameters,
                               const std::function<Result<void>(const BinaryRow&)>& on_row) {
  TRY(send(sql, parameters));
  PQsetSingleRowMode(handle_.get());
  BinaryRow row;
  while (PGresult* const raw = PQgetResult(handle_.get())) {
    const Reply reply = TRY(checked(raw));
    if (PQntuples(raw) == 0) continue;
    row.assign(PQnfields(raw), std::nullopt);
    for (int i = 0; i < PQnfields(raw); ++i)
      if (PQgetisnull(raw, 0, i) == 0)
        row[i].emplace(PQgetvalue(raw, 0, i), PQgetlength(raw, 0, i));
    if (Result<void> handled = on_row(row); !handled) {
      if (socket_) socket_->hang_up();
      return handled;
    }
  }
  return {};
}

Result<void> Connection::begin_copy_in(const std::string& sql) { return execute(sql); }

Result<void> Connection::send_copy_data(std::string_view data) {
  // In pieces, so that a huge value is not held twice.
  constexpr std::size_t piece = std::size_t{1} << 20;
  for (std::size_t at = 0; at < data.size(); at += piece) {
    const int size = int(std::min(piece, data.size() - at));
    if (PQputCopyData(handle_.get(), &data[at], size) != 1) return lost();
  }
  return {};
}

Result<void> Connection::end_copy_in() {
  if (PQputCopyEnd(handle_.get(), nullptr) != 1) return lost();
  return finish_copy();
}

Result<void> Connection::copy_out(const std::string& sql,
                                  const std::function<Result<void>(std::string_view)>& on_message) {
  TRY(execute(sql));
  for (;;) {
    char* data = nullptr;
    const int size = PQgetCopyData(handle_.get(), &data, 0);
    if (size < 0) return size == -1 ? finish_copy() : lost();
    const std::unique_ptr<char, decltype(&PQfreemem)> owned(data, PQfreemem);
    if (Result<void> handled = on_message({data, std::size_t(size)}); !handled) {
      if (socket_) socket_->hang_up();
      return handled;
    }
  }
}

Result<void> Connection::finish_copy() {
  TRY(last_reply());
  return {};
}

// It reads on after an error too, so that the connection can take another statement.
Result<Connection::Reply> Connection::last_reply() {
  Result<Reply> reply = checked(PQgetResult(handle_.get()));
  while (PQstatus(handle_.get()) == CONNECTION_OK) {
    PGresult* const rest = PQgetResult(handle_.get());
    if (rest == nullptr) break;
    if (Result<Reply> next = checked(rest); reply && !next) reply = std::move(next);
  }
  return reply;
}

Result<Connection::Reply> Connection::checked(PGresult* raw) {
  Reply reply(raw, PQclear);
  const ExecStatusType status = PQresultStatus(raw);
  if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE) return reply;
  const auto field = [&](char code) { return one_line(PQresultErrorField(raw, code)); };
  sqlstate_ = field(PG_DIAG_SQLSTATE);
  if (sqlstate_.empty()) return lost();
  std::string message = field(PG_DIAG_MESSAGE_PRIMARY);
  for (const char extra : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_CONTEXT})
    if (!field(extra).empty()) message += fmt::format(" ({})", field(extra));
  // Two sessions have made the same name at once, if only as that of a table's array type.
  if (sqlstate_ == "23505" && field(PG_DIAG_SCHEMA_NAME) == "pg_catalog")
    return fail(Fault::unreachable, "{}: {}", shown_, message);
  return fail(fault_of(sqlstate_), "{}: {}", shown_, message)
      .unique_violation(sqlstate_ == "23505" || sqlstate_ == "23P01");
}

Failure Connection::lost() const {
  return fail(Fault::unreachable, "{}: {}", shown_, one_line(PQerrorMessage(handle_.get())));
}

}  // namespace rowferry::postgres
