#include "connectors/mysql/platform.h"

#include <array>

namespace rowferry::mysql {

Result<Platform> Platform::of(Server& server, std::string_view name) {
  constexpr std::array<std::string_view, 5> names{"self-hosted", "rds", "aurora", "azure",
                                                  "cloud-sql"};
  if (const auto* const found = std::ranges::find(names, name); found != names.end())
    return Platform{Host(found - names.begin())};
  if (!TRY(server.setting("aurora_version")).empty()) return Platform{Host::aurora};
  if (TRY(server.setting("basedir")).starts_with("/rdsdbbin/")) return Platform{Host::rds};
  const std::string version = TRY(server.setting("version"));
  if (version.contains("-google")) return Platform{Host::cloud_sql};
  const bool is_azure = version.contains("-azure") || !TRY(server.setting("aad_auth_only")).empty();
  return Platform{is_azure ? Host::azure : Host::self};
}

std::string Platform::set(std::string_view variable, std::string_view value,
                          bool needs_restart) const {
  switch (host) {
    case Host::self:
      if (needs_restart)
        return fmt::format("put {}={} under [mysqld] in my.cnf, and restart the server", variable,
                           value);
      return fmt::format(
          "SET GLOBAL {} = {}; -- and put it in my.cnf", variable,
          parse_number<std::uint64_t>(value) ? std::string(value) : quoted(value, '\''));
    case Host::rds:
    case Host::aurora:
      return fmt::format(
          "aws rds modify-{0}-parameter-group --{0}-parameter-group-name GROUP --parameters "
          "ParameterName={1},ParameterValue={2},ApplyMethod={3}",
          host == Host::rds ? "db" : "db-cluster", variable == "gtid_mode" ? "gtid-mode" : variable,
          value,
          needs_restart || host == Host::aurora ? "pending-reboot # then reboot" : "immediate");
    case Host::azure:
      return fmt::format(
          "az mysql flexible-server parameter set --resource-group GROUP --server-name SERVER "
          "--name {} --value {}",
          variable, quoted(value, '"'));
    case Host::cloud_sql:
      return fmt::format("gcloud sql instances patch INSTANCE --database-flags=PRESENT_FLAGS,{}={}",
                         variable, lower_case(value));
  }
  std::unreachable();
}

std::string Platform::turn_log_on() const {
  switch (host) {
    case Host::self:
      return "start the server with --log-bin --binlog-format=ROW, or use `rowferry copy`";
    case Host::rds:
      return "aws rds modify-db-instance --db-instance-identifier INSTANCE "
             "--backup-retention-period 1 --apply-immediately";
    case Host::aurora: return set("binlog_format", "ROW");
    case Host::azure: return set("log_bin", "ON", true);
    case Host::cloud_sql: return "gcloud sql instances patch INSTANCE --enable-bin-log";
  }
  std::unreachable();
}

std::string Platform::keep_log_for_a_week(std::string_view variable) const {
  if (is_amazon()) return "CALL mysql.rds_set_configuration('binlog retention hours', 168);";
  if (host == Host::cloud_sql)
    return "gcloud sql instances patch INSTANCE --retained-transaction-log-days=7";
  return set(variable, variable.ends_with("days") ? "7" : "604800");
}

}  // namespace rowferry::mysql
