#include "connectors/mysql/server.h"

#include "connectors/mysql/charset_tables.h"

namespace rowferry::mysql {
namespace {

// Everything that a server's defaults could otherwise cut short or change.
constexpr std::string_view session_settings = R"(
  SET character_set_results = binary, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES',
    autocommit = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1,
    sql_quote_show_create = 1, net_write_timeout = 86400, wait_timeout = 2147483
    /*!50708 , max_execution_time = 0 */ /*M!100102 , max_statement_time = 0 */
    /*!80030 , show_gipk_in_create_table_and_information_schema = ON */)";

// MariaDB has no lasting id of its own; there, the log's files tell servers apart.
Result<std::string> read_identity(Connection& connection) {
  return connection.query_value(connection.is_mariadb()
                                    ? "SELECT CONCAT('MariaDB with server_id ', @@server_id)"
                                    : "SELECT CONCAT('MySQL ', @@server_uuid)");
}

}  // namespace

Result<std::unique_ptr<Server>> Server::open(Endpoint endpoint, std::stop_token stop) {
  std::unique_ptr<Server> server(new Server(std::move(endpoint), std::move(stop)));
  server->shared_ = TRY(server->connect(server->stop_));
  Connection& shared = *server->shared_;
  server->identity_ = TRY(read_identity(shared));
  const std::string user = TRY(shared.query_value("SELECT CURRENT_USER()"));
  const std::size_t at = user.rfind('@');
  server->account_ = quote(user.substr(0, at)) + "@" + quote(user.substr(at + 1));
  server->is_mariadb_ = shared.is_mariadb();
  server->version_ = shared.version();
  const TextRow settings = TRY(shared.query("SELECT @@lower_case_table_names, @@read_only")).at(0);
  server->folds_names_ = settings[0] != "0";
  server->lowers_names_ = settings[0] == "1";
  server->is_read_only_ = settings[1] != "0" && settings[1] != "OFF";
  return server;
}

Result<std::unique_ptr<Connection>> Server::connect(const std::stop_token& stop,
                                                    std::chrono::seconds silence) const {
  std::unique_ptr<Connection> connection = TRY(Connection::open(endpoint_, stop, silence));
  TRY(connection->execute(session_settings));
  TRY(connection->execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"));
  if (!identity_.empty() && TRY(read_identity(*connection)) != identity_) {
    return fail(Fault::unsafe, "{} leads to more than one server", endpoint_.shown)
        .hint("give the address of one server, not of a load balancer");
  }
  return connection;
}

Result<TextRows> Server::query(std::string_view sql) {
  const std::scoped_lock lock(mutex_);
  return shared_->query(sql);
}

Result<std::string> Server::setting(std::string_view name) {
  const TextRows found = TRY(query(fmt::format("SHOW GLOBAL VARIABLES LIKE '{}'", name)));
  return found.empty() ? "" : found[0][1];
}

Result<const Charset*> Server::charset(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  auto known = charsets_.find(name);
  if (known == charsets_.end()) {
    std::optional<Charset> unicode = Charset::unicode(name);
    known =
        charsets_.emplace(name, unicode ? *std::move(unicode) : TRY(learn_charset(*shared_, name)))
            .first;
  }
  return &known->second;
}

Result<std::vector<const Charset*>> Server::charsets(const Table& table) {
  std::vector<const Charset*> all;
  all.reserve(table.columns.size());
  for (const Column& column : table.columns) all.push_back(TRY(charset(column.charset)));
  return all;
}

}  // namespace rowferry::mysql
