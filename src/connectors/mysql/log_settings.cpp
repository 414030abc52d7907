#include "connectors/mysql/log_settings.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace rowferry::mysql {
namespace {

// Empty if this server has no such setting.
Result<std::string> setting(Server& server, std::string_view name) {
  const TextRows found = TRY(server.query(fmt::format("SHOW GLOBAL VARIABLES LIKE '{}'", name)));
  return found.empty() ? "" : found[0][1];
}

Result<void> require(Server& server, std::string_view name, std::string_view wanted) {
  const std::string value = TRY(setting(server, name));
  if (value == wanted || value.empty()) return {};
  return fail(Fault::usage, "the source has {}={}, so its log does not hold whole rows", name,
              value)
      .hint("SET GLOBAL {} = '{}'; then let the application reconnect", name, wanted);
}

Result<bool> is_replica(Server& server) {
  if (TRY(setting(server, "wsrep_on")) == "ON") return true;  // A node of a Galera cluster.
  // MariaDB asks a further privilege for SHOW REPLICA STATUS.
  if (server.is_mariadb()) {
    const TextRows running = TRY(server.query("SHOW GLOBAL STATUS LIKE 'Slaves_running'"));
    return !running.empty() && running[0][1] != "0";
  }
  return !TRY(server.query(server.version() >= 80022 ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS"))
              .empty();
}

// Their rows live elsewhere, or nowhere, so the log does not say what they hold.
Result<void> check_engines(Server& server, const std::vector<TableName>& tables) {
  std::set<std::string> databases;
  for (const TableName& table : tables) databases.insert(table.schema);
  for (const std::string& database : databases) {
    const std::string sql = fmt::format(
        "SELECT table_name, engine FROM information_schema.tables WHERE table_schema = _utf8mb4 "
        "X'{}' AND UPPER(engine) IN ('BLACKHOLE', 'CONNECT', 'FEDERATED', 'MRG_MYISAM', 'SPIDER')",
        to_hex(database));
    for (const TextRow& row : TRY(server.query(sql))) {
      const TableName table{database, row[0]};
      if (!std::ranges::contains(tables, table)) continue;
      return fail(Fault::usage, "{} uses the engine {}, whose changes the log does not show",
                  table.text(), row[1])
          .hint("leave it out with --exclude-tables {}", table.text());
    }
  }
  return {};
}

bool lists(std::string_view databases, std::string_view database) {
  return std::ranges::any_of(std::views::split(databases, ','),
                             [&](auto name) { return std::string_view(name) == database; });
}

}  // namespace

Result<void> check_log_is_on(Server& server) {
  if (TRY(setting(server, "log_bin")) == "ON") return {};
  return fail(Fault::usage, "the source's binary log is off, so there are no changes to follow")
      .hint("start the server with --log-bin --binlog-format=ROW, or use `rowferry copy`");
}

Result<void> check_log_settings(Server& server, const TextRow& status,
                                const std::vector<TableName>& tables) {
  TRY(require(server, "binlog_format", "ROW"));
  TRY(require(server, "binlog_row_image", "FULL"));
  TRY(require(server, "binlog_row_value_options", ""));
  const bool passes_on = TRY(setting(server, "log_slave_updates")) == "ON" ||
                         TRY(setting(server, "log_replica_updates")) == "ON";
  if (!passes_on && TRY(is_replica(server))) {
    return fail(Fault::usage, "the source is a replica that does not log what it replicates")
        .hint("start it with --log-slave-updates, or sync from its primary");
  }
  const std::string& only = status[2];
  const std::string& never = status[3];
  for (const TableName& table : tables) {
    if (only.empty() ? lists(never, table.schema) : !lists(only, table.schema)) {
      return fail(Fault::usage, "the source leaves the database {} out of its log", table.schema)
          .hint("change its binlog-do-db and binlog-ignore-db options");
    }
  }
  return check_engines(server, tables);
}

}  // namespace rowferry::mysql
