#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <thread>

#include "connectors/registry.h"
#include "model/text.h"

namespace rowferry::cli {
namespace {

constexpr std::size_t least_memory = std::size_t{32} << 20;
constexpr std::size_t memory_per_worker = std::size_t{4} << 20;

constexpr const char* footer = R"(Databases are URLs, with special characters percent-encoded:
  mysql://user:password@host:3306/shop   postgresql://user:password@host:5432/db   sqlite:PATH

Exit status: 0 done or equal; 1 differences or rejected rows; 2 wrong usage or settings;
3 stopped to protect data; 4 a server stayed unreachable or refused us.)";

// What needs more than the parser to be understood.
struct Typed {
  std::string source;
  std::string target;
  std::vector<std::string> tables;
  std::vector<std::string> exclude_tables;
  std::vector<std::string> recopy;
  std::string if_exists;
  std::string on_bad_value;
  double retry_seconds = 1;
};

// --chunk-rows is also ROWFERRY_CHUNK_ROWS.
CLI::Option* with_variable(CLI::Option* option) {
  std::string name = "ROWFERRY_" + option->get_single_name();
  for (char& letter : name) letter = letter == '-' ? '_' : char(std::toupper(letter));
  return option->envname(name);
}

template <typename Value>
CLI::Option* option(CLI::App& command, const char* flag, const char* placeholder, Value& value,
                    const char* help) {
  return with_variable(command.add_option(flag, value, help))
      ->option_text(placeholder)
      ->allow_extra_args(false);
}

void add_job_options(CLI::App& command, Arguments& arguments, Typed& typed) {
  with_variable(command.add_option("SOURCE", typed.source, "The database to move"))
      ->required()
      ->option_text(" ");
  with_variable(command.add_option("TARGET", typed.target,
                                   "Where it goes; by default sqlite:<database>.sqlite"))
      ->option_text(" ");
  option(command, "--name", "NAME", arguments.settings.job_name,
         "Tells jobs in one target apart; by default the source's database");
  with_variable(command.add_flag("--json", arguments.json, "Print the result as JSON"));
}

void add_reading_options(CLI::App& command, Settings& settings, Typed& typed) {
  option(command, "--tables", "LIST", typed.tables, "Tables to take, such as shop_*.*,crm.ord%");
  option(command, "--exclude-tables", "LIST", typed.exclude_tables, "Tables to leave out");
  option(command, "--workers", "N", settings.workers,
         "Chunks at once; by default 4, or one for each core up to 16")
      ->check(CLI::Range(1, 256));
  option(command, "--chunk-rows", "N", settings.chunk_rows,
         "Rows in a chunk; by default about 64 MiB's worth")
      ->check(CLI::Range(1, 1'000'000'000));
  option(command, "--memory", "SIZE", settings.memory, "The memory budget; by default 256MiB")
      ->transform(CLI::AsSizeValue(false));
  option(command, "--state-dir", "PATH", settings.state_dir,
         "For the spool and rejected rows; by default .rowferry");
  option(command, "--spool-limit", "SIZE", settings.spool_limit,
         "The most that may overflow to disk; by default 16GiB")
      ->transform(CLI::AsSizeValue(false));
  option(command, "--retries", "N", settings.retries,
         "Tries to get a lost connection back; by default 10");
  option(command, "--retry-interval", "SECONDS", typed.retry_seconds,
         "The first pause, which then doubles; by default 1")
      ->check(CLI::Range(0.001, 3600.0));
}

void add_writing_options(CLI::App& command, Settings& settings, Typed& typed) {
  option(command, "--if-exists", "refuse|truncate|merge", typed.if_exists,
         "For a target table with rows that are not this job's; by default refuse")
      ->transform(CLI::IsMember({"refuse", "truncate", "merge"}, CLI::ignore_case));
  option(command, "--on-bad-value", "stop|reject", typed.on_bad_value,
         "For a row that the target cannot hold; by default stop")
      ->transform(CLI::IsMember({"stop", "reject"}, CLI::ignore_case));
  option(command, "--reject-file", "PATH", settings.reject_file,
         "Where rejected rows go; by default under --state-dir");
  // No variable: left set, it would start over at every run.
  command
      .add_option("--recopy", typed.recopy, "Tables of the job to copy again from their first row")
      ->option_text("LIST")
      ->allow_extra_args(false);
}

void add_commands(CLI::App& app, Arguments& arguments, Typed& typed) {
  const auto add = [&](Command which, const char* name, const char* help) {
    CLI::App* const command = app.add_subcommand(name, help);
    command->callback([&arguments, which] { arguments.command = which; });
    add_job_options(*command, arguments, typed);
    if (which != Command::status) add_reading_options(*command, arguments.settings, typed);
    if (which == Command::copy || which == Command::sync)
      add_writing_options(*command, arguments.settings, typed);
    return command;
  };
  add(Command::copy, "copy", "Copy schema and rows, once; run it again to resume");
  CLI::App* const sync =
      add(Command::sync, "sync", "Copy, then follow the log; run it again to resume");
  with_variable(sync->add_flag("--until-caught-up", arguments.settings.until_caught_up,
                               "End once all that was committed before the start is applied"));
  add(Command::verify, "verify", "Compare every row, in both directions");
  add(Command::status, "status", "Show where a job stands");
}

Result<Url> target_url(const Typed& typed, const Url& source) {
  if (!typed.target.empty()) {
    Result<Url> url = Url::parse(typed.target);
    return url ? url : within("the target", url.error());
  }
  if (source.database.empty() || source.database.contains('/'))
    return fail(Fault::usage,
                "there is no TARGET, and no database in the source's URL to name one after");
  return Url{.scheme = "sqlite", .file = source.database + ".sqlite"};
}

Result<void> interpret(const Typed& typed, Arguments& arguments) {
  const Result<Url> source = Url::parse(typed.source);
  if (!source) return within("the source", source.error());
  TRY(check_source_url(*source));
  arguments.source = *source;
  arguments.target = TRY(target_url(typed, *source));
  TRY(check_target_url(arguments.target));

  Settings& settings = arguments.settings;
  const std::string& home = settings.home_schema = source->database;
  if (settings.job_name.empty()) settings.job_name = home.empty() ? "default" : home;
  settings.tables.include = TRY(parse_patterns(typed.tables, home));
  settings.tables.exclude = TRY(parse_patterns(typed.exclude_tables, home));
  settings.recopy = TRY(parse_patterns(typed.recopy, home));
  if (typed.if_exists == "truncate") settings.if_exists = IfExists::truncate;
  if (typed.if_exists == "merge") settings.if_exists = IfExists::merge;
  if (!typed.on_bad_value.empty())
    settings.on_bad_value = typed.on_bad_value == "reject" ? OnBadValue::reject : OnBadValue::stop;
  settings.retry_interval = std::chrono::milliseconds(std::llround(typed.retry_seconds * 1000));
  if (settings.memory < least_memory)
    return fail(Fault::usage, "--memory must be at least {}MiB", least_memory >> 20);
  settings.workers = std::min(settings.workers, settings.memory / 2 / memory_per_worker);
  return {};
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

}  // namespace

Result<std::optional<Arguments>> parse_arguments(int count, char** words) {
  Arguments arguments;
  arguments.settings.workers = std::clamp(std::thread::hardware_concurrency(), 4U, 16U);
  Typed typed;
  CLI::App app("Moves a live database into another, keeps it in step, and proves the two equal.",
               "rowferry");
  app.set_version_flag("--version", "rowferry " ROWFERRY_VERSION);
  app.require_subcommand(1);
  app.footer(footer);
  app.get_formatter()->column_width(38);
  app.get_formatter()->enable_footer_formatting(false);
  add_commands(app, arguments, typed);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& problem) {
    const bool has_command = !app.get_subcommands().empty();
    return fail(Fault::usage, "{}",
                has_command ? without_urls(problem.what(), {words, std::size_t(count)})
                            : "the command must be copy, sync, verify or status")
        .hint("see `rowferry {}--help`",
              has_command ? app.get_subcommands()[0]->get_name() + " " : "");
  }
  if (Result<void> understood = interpret(typed, arguments); !understood) {
    understood.error().message =
        without_urls(understood.error().message, {words, std::size_t(count)});
    return Failure(understood.error());
  }
  return arguments;
}

}  // namespace rowferry::cli
