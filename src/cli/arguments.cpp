#include "cli/arguments.h"

#include <set>
#include <thread>

#include "cli/job_file/job_file.h"
#include "cli/server_options.h"
#include "connectors/registry.h"

namespace rowferry::cli {
namespace {

constexpr const char* footer = R"(Databases are URLs, with special characters percent-encoded:
  mysql://user:password@host:3306/shop   postgresql://user:password@host:5432/db   sqlite:PATH
  cassandra://user:password@host1,host2:9042/keyspace   @name, for a saved connection

Exit status: 0 done or equal; 1 differences or rejected rows; 2 wrong usage or settings;
3 stopped to protect data; 4 a server stayed unreachable or refused us.)";

constexpr std::array<std::pair<const char*, const char*>, 12> examples{{
    {"check", "rowferry check mysql://app@db1/shop postgresql://app@db2/shop --scan"},
    {"schema", "rowferry schema shop.sql --to snowflake --report"},
    {"copy", "rowferry copy cassandra://node1/shop postgresql://app@db2/shop"},
    {"sync", "rowferry sync mysql://app@db1/shop postgresql://app@db2/shop --until-caught-up"},
    {"verify", "rowferry verify mysql://app@db1/shop postgresql://app@db2/shop --repair"},
    {"cutover", "rowferry cutover mysql://app@db1/shop postgresql://app@db2/shop --dry-run"},
    {"status", "rowferry status mysql://app@db1/shop postgresql://app@db2/shop --json"},
    {"tail", "rowferry tail mysql://app@db1/shop --tables orders --format debezium"},
    {"load", "rowferry load orders.jsonl cassandra://node1/shop --table orders"},
    {"serve", "rowferry serve bigtable://project/instance --listen 127.0.0.1:9042"},
    {"proxy", "rowferry proxy cassandra://node1/shop bigtable://project/instance --create-tables"},
    {"proxy-set", "rowferry proxy-set http://127.0.0.1:14001 --reads target"},
}};

std::string version_text() {
  const auto [there, left_out] = list_connectors();
  return fmt::format("rowferry " ROWFERRY_VERSION "\nConnectors: {}{}{}", joined(there, " "),
                     left_out.empty() ? "" : "\nLeft out: ", joined(left_out, " "));
}

// An error may quote a word that was not understood, and a misplaced URL may hold a password.
std::string without_urls(std::string message, std::span<char*> words) {
  for (const std::string_view word : words) {
    const std::string_view value = word.starts_with("--") ? word.substr(word.find('=') + 1) : word;
    if (!value.contains(':') && !lower_case(word).contains("password") && !word.starts_with("-p"))
      continue;
    for (std::size_t at = 0; !value.empty() && (at = message.find(value, at)) != std::string::npos;
         at += 3)
      message.replace(at, value.size(), "...");
  }
  return message;
}

// A key is an option's name, with underscores or dashes. The option may be another command's.
Result<void> take_setting(CLI::App& app, const JobFile::Setting& setting) {
  std::string wanted = setting.key;
  std::ranges::replace(wanted, '-', '_');
  std::vector<CLI::App*> commands = app.get_subcommands();
  commands.append_range(app.get_subcommands(
      [](CLI::App* each) { return each->get_option_no_throw("--job") != nullptr; }));
  std::set<std::string> known{"defaults", "rules", "connections"};
  for (CLI::App* const command : commands) {
    for (CLI::Option* const option : command->get_options()) {
      std::string key = lower_case(option->get_single_name());
      std::ranges::replace(key, '-', '_');
      if (option->get_envname().empty() || key == "job") continue;
      known.insert(key);
      if (key != wanted) continue;
      if (option->count() > 0) return {};
      try {
        option->add_result(setting.values)->run_callback();
      } catch (const CLI::ParseError& problem) {
        return fail(Fault::usage, "{}: {}", setting.place, problem.what());
      }
      return {};
    }
  }
  return fail(Fault::usage, "{}: there is no key '{}'", setting.place, setting.key)
      .hint("{}", suggestion(wanted, {known.begin(), known.end()}));
}

// What no flag and no variable has said.
Result<void> take_job_file(CLI::App& app, Typed& typed, Settings& settings) {
  if (typed.job_file.empty()) return {};
  JobFile file = TRY(JobFile::read(typed.job_file));
  for (const JobFile::Setting& setting : file.settings) TRY(take_setting(app, setting));
  settings.rules = std::move(file.rules);
  typed.connections = std::move(file.connections);
  return {};
}

}  // namespace

Result<std::optional<Arguments>> parse_arguments(int count, char** words) {
  Arguments arguments;
  arguments.settings.workers = std::clamp(std::thread::hardware_concurrency(), 4U, 16U);
  Typed typed;
  CLI::App app("Moves a live database into another, keeps it in step, and proves the two equal.",
               "rowferry");
  app.set_version_flag("--version", version_text, "Print the version and the connectors");
  app.require_subcommand(1);
  app.footer(footer);
  app.get_formatter()->column_width(38);
  app.get_formatter()->enable_footer_formatting(false);
  add_commands(app, arguments, typed);
  add_server_commands(app, arguments, typed);
  for (const auto& [command, example] : examples)
    app.get_subcommand(command)->footer(fmt::format("Example:\n  {}\n\n{}", example, footer));
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& problem) {
    const bool has_command = !app.get_subcommands().empty();
    return fail(Fault::usage, "{}",
                has_command
                    ? without_urls(problem.what(), {words, std::size_t(count)})
                    : "the command must be check, schema, copy, sync, verify, cutover, status, "
                      "tail, load, serve, proxy or proxy-set")
        .hint("see `rowferry {}--help`",
              has_command ? app.get_subcommands()[0]->get_name() + " " : "");
  }
  TRY(take_job_file(app, typed, arguments.settings));
  if (Result<void> understood = interpret(typed, arguments); !understood) {
    understood.error().message =
        without_urls(understood.error().message, {words, std::size_t(count)});
    return Failure(understood.error());
  }
  return arguments;
}

}  // namespace rowferry::cli
