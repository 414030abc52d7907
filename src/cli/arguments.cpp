#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <thread>

#include "cli/typed_arguments.h"
#include "model/text.h"

namespace rowferry::cli {
namespace {

constexpr const char* footer = R"(Databases are URLs, with special characters percent-encoded:
  mysql://user:password@host:3306/shop   postgresql://user:password@host:5432/db   sqlite:PATH
  cassandra://user:password@host1,host2:9042/keyspace

Exit status: 0 done or equal; 1 differences or rejected rows; 2 wrong usage or settings;
3 stopped to protect data; 4 a server stayed unreachable or refused us.)";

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
  option(command, "--rate-limit", "ROWS", settings.rows_per_second,
         "The most rows to scan in a second")
      ->check(CLI::Range(1, 1'000'000'000));
  option(command, "--rename-schema", "OLD=NEW", typed.rename_schema,
         "The target's name for a database or keyspace");
  option(command, "--token-range", "AFTER:THROUGH", typed.token_range,
         "Cassandra: only partitions with these tokens");
  option(command, "--written-from", "TIME", typed.written_from,
         "Cassandra: only rows last written then or later");
  option(command, "--written-before", "TIME", typed.written_before,
         "Cassandra: only rows last written before then");
}

void add_retry_options(CLI::App& command, Settings& settings, Typed& typed) {
  option(command, "--retries", "N", settings.retries,
         "Tries to get a lost connection back; by default 10");
  option(command, "--retry-interval", "SECONDS", typed.retry_seconds,
         "The first pause, which then doubles; by default 1")
      ->check(CLI::Range(0.001, 3600.0));
}

void add_reject_options(CLI::App& command, Settings& settings, Typed& typed) {
  option(command, "--on-bad-value", "stop|reject", typed.on_bad_value,
         "For a row that the target cannot hold; by default stop")
      ->transform(CLI::IsMember({"stop", "reject"}, CLI::ignore_case));
  option(command, "--reject-file", "PATH", settings.reject_file,
         "Where rejected rows go; by default under --state-dir");
}

void add_load_options(CLI::App& command, Arguments& arguments, Typed& typed) {
  LoadSettings& load = arguments.load;
  command
      .add_option("FILE", arguments.input, "JSON objects, one on each line; - is standard input")
      ->required()
      ->option_text(" ");
  with_variable(command.add_option("TARGET", typed.target, "The database that has the table"))
      ->required()
      ->option_text(" ");
  option(command, "--table", "NAME", load.table, "An existing table, as table or schema.table");
  option(command, "--mode", "append|upsert", typed.mode,
         "upsert reads a changelog, by its _op field; by default append")
      ->transform(CLI::IsMember({"append", "upsert"}, CLI::ignore_case));
  const auto dashed = [](std::string name) {
    std::ranges::replace(name, '_', '-');
    return lower_case(name);
  };
  option(command, "--delivery", "at-least-once", typed.delivery,
         "The only guarantee there is; exactly-once is refused")
      ->transform(CLI::IsMember({"at-least-once", "exactly-once"}, dashed));
  option(command, "--flush-rows", "N", load.flush_rows,
         "Flush at this many records; by default 50000")
      ->check(CLI::Range(1, 1'000'000));
  option(command, "--flush-size", "SIZE", load.flush_bytes, "Flush at this size; by default 4MiB")
      ->transform(CLI::AsSizeValue(false))
      ->check(CLI::Range(1, 256 << 20));
  option(command, "--flush-interval", "SECONDS", typed.flush_seconds,
         "Flush a record this soon; by default 1")
      ->check(CLI::Range(0.001, 86'400.0));
  option(command, "--max-line", "SIZE", load.max_record_bytes, "The longest line; by default 16MiB")
      ->transform(CLI::AsSizeValue(false))
      ->check(CLI::Range(1, 512 << 20));
  option(command, "--state-dir", "PATH", arguments.settings.state_dir,
         "For rejected lines; by default .rowferry");
  add_reject_options(command, arguments.settings, typed);
  add_retry_options(command, arguments.settings, typed);
  with_variable(command.add_flag("--json", arguments.json, "Print the result as JSON"));
}

void add_writing_options(CLI::App& command, Settings& settings, Typed& typed) {
  option(command, "--if-exists", "refuse|truncate|merge", typed.if_exists,
         "For a target table with rows that are not this job's; by default refuse")
      ->transform(CLI::IsMember({"refuse", "truncate", "merge"}, CLI::ignore_case));
  add_reject_options(command, settings, typed);
  option(command, "--report-larger-than", "SIZE", settings.report_larger_than,
         "List the cells and partitions above this size")
      ->transform(CLI::AsSizeValue(false));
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
    if (which != Command::status) {
      add_reading_options(*command, arguments.settings, typed);
      add_retry_options(*command, arguments.settings, typed);
    }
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
  CLI::App* const load = app.add_subcommand("load", "Write JSON objects into an existing table");
  load->callback([&arguments] { arguments.command = Command::load; });
  add_load_options(*load, arguments, typed);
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
                            : "the command must be copy, sync, verify, status or load")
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
