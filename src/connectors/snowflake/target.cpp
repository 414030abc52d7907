#include "warehouse/target.h"

#include "connectors/snowflake/options.h"
#include "dialects/systems/snowflake.h"
#include "model/module.h"
#include "model/random_name.h"
#include "warehouse/files/courier.h"

namespace rowferry::snowflake {
namespace {

using namespace warehouse;
using namespace std::chrono_literals;

constexpr Vendor snowflake_vendor{
    .dialect = systems::snowflake,
    .has_time_travel = true,
    .flush_interval = 300s,
    .metered_renewal = 300s,
    .escapes_by_backslash = true,
    .exact_text = "TO_BINARY({}, 'UTF-8')",
    .travels_as_text = is_beyond_parquet,
    // The driver misreads a scale that is not 0, 3 or 6.
    .selected_timestamp = "CAST({} AS VARCHAR)",
    .selected_clock = "CAST({} AS VARCHAR)",
    .schema = {.create_stage = "CREATE TRANSIENT TABLE {table} ({columns})",
               .rename_table = "ALTER TABLE {table} RENAME TO {new_table}",
               .widen_column = "ALTER TABLE {table} ALTER COLUMN {column} SET DATA TYPE {type}",
               .forbid_null = "ALTER TABLE {table} ALTER COLUMN {column} SET NOT NULL",
               .drop_key = "ALTER TABLE {table} DROP PRIMARY KEY RESTRICT"},
};

// Its files lie in a temporary stage, which ends with the session however that ends.
class SnowflakeSession final : public Session, private Courier {
 public:
  SnowflakeSession(std::shared_ptr<const DriverOptions> options, const std::stop_token& stop)
      : Session(snowflake_vendor), options_(std::move(options)), connection_(stop) {}

  // An account may have other defaults.
  Result<void> open() {
    TRY(connection_.open(*options_));
    return execute(
        "ALTER SESSION SET TIMEZONE = 'UTC', AUTOCOMMIT = TRUE, "
        "QUOTED_IDENTIFIERS_IGNORE_CASE = FALSE, ABORT_DETACHED_QUERY = TRUE, TIME_OUTPUT_FORMAT = "
        "'HH24:MI:SS.FF9', TIMESTAMP_NTZ_OUTPUT_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9', "
        "TIMESTAMP_TZ_OUTPUT_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9TZHTZM'");
  }

  Result<void> execute(const std::string& statement) override { return connection_.run(statement); }
  Result<void> query(const std::string& select, const std::vector<Column>& columns,
                     const BatchSink& sink) override {
    return connection_.run(select, columns, sink);
  }

  Result<std::unique_ptr<Upload>> upload(const Table& into, const std::string& label,
                                         Landing /*landing*/) override {
    if (stage_.empty()) {
      const std::string stage = name(vendor(), own_table(vendor(), "files_" + random_name(12)));
      TRY(execute("CREATE TEMPORARY STAGE " + stage));
      stage_ = stage;
    }
    return upload_files(into, label);
  }

  // Unlike the information schema, this wakes no warehouse.
  Result<std::optional<Table>> describe(const TableName& table) override {
    const Result<TextRows> rows = texts("DESCRIBE TABLE " + name(vendor(), table), 6);
    if (!rows && connection_.lacked_an_object()) return std::nullopt;
    if (!rows) return Failure(rows.error());
    Table found{.name = table};
    for (const auto& row : *rows) {
      if (row[5] == "Y") found.key.parts.push_back({found.columns.size()});
      const std::string type = row[1].substr(0, row[1].find(" COLLATE"));
      found.columns.push_back(listed_column(vendor(), row[0], type, row[3] == "Y"));
    }
    return found;
  }

 private:
  Result<void> send(const Table& /*into*/, const std::filesystem::path& file) override {
    return execute(fmt::format("PUT {} @{} AUTO_COMPRESS = FALSE OVERWRITE = TRUE",
                               literal(vendor(), "file://" + file.string()), stage_));
  }

  // A file that is named and is not there is an error. Without NULL_IF, the text \N would be NULL.
  Statements landing(const Table& into, const std::vector<std::string>& files) const override {
    Statements all;
    for (const std::string& some : file_lists(vendor(), files)) {
      all.push_back(
          fmt::format("COPY INTO {} FROM @{} FILES = ({}) FILE_FORMAT = (TYPE = PARQUET "
                      "USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE NULL_IF = ()) "
                      "MATCH_BY_COLUMN_NAME = CASE_SENSITIVE ON_ERROR = ABORT_STATEMENT "
                      "FORCE = TRUE PURGE = TRUE",
                      name(vendor(), into.name), stage_, some));
    }
    return all;
  }

  std::shared_ptr<const DriverOptions> options_;
  Connection connection_;
  std::string stage_;  // Quoted.
};

Result<std::unique_ptr<Target>> open_snowflake(const Url& url, const JobOwner& owner,
                                               const std::stop_token& stop) {
  UrlOptions options(url);
  LoadOptions load(options, "PUBLIC");
  const auto driver = std::make_shared<DriverOptions>(TRY(driver_options(url, options)));
  TRY(options.check_none_left());
  return open_target(snowflake_vendor, connect_by<SnowflakeSession>(driver), std::move(load), owner,
                     stop);
}

}  // namespace
}  // namespace rowferry::snowflake

const rowferry::OpenTarget rowferry_open_target = rowferry::snowflake::open_snowflake;
