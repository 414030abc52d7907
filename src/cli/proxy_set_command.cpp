#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/json_output.h"
#include "cli/layout.h"
#include "wire/http/client.h"

namespace rowferry::cli {
namespace {

Result<Json> ask_proxy(const Arguments& arguments, const std::stop_token& stop) try {
  http::Request request{
      .method = "PUT",
      .url = arguments.admin_url + "/route?" + http::form_encoded(arguments.route_words)};
  if (!arguments.admin_token.empty())
    request.headers.push_back("Authorization: Bearer " + arguments.admin_token);
  const http::Response response = TRY(http::Client({.shown = "the proxy"}, stop).send(request));
  Json answer = Json::parse(response.body);
  if (response.is_success()) return answer;
  const std::map<long, Fault> faults{
      {400, Fault::usage}, {401, Fault::refused}, {409, Fault::unsafe}};
  const Json& error = answer.at("error");
  return Failure(Error{
      faults.contains(response.status) ? faults.at(response.status) : Fault::unreachable,
      error.at("message"), error.value("remedy", Json()).is_string() ? error.at("remedy") : ""});
} catch (const Json::exception&) {
  return fail(Fault::unreachable, "what answers there is not a proxy's admin address");
}

std::string status_text(const Json& status) {
  const auto word = [&](const char* key) { return status.value(key, ""); };
  const auto health = [&](const char* key) { return status.value(key, false) ? "up" : "down"; };
  std::string text = fmt::format(
      "Reads: {}. Writes: {}. Mode: {}.\nThe origin is {}, and the target is {}. Writes in the "
      "journal: {}.\n",
      word("reads"), word("writes"), word("mode"), health("origin_up"), health("target_up"),
      status.value("journal", Json::object()).value("entries", 0UZ));
  if (word("reads_wanted") != word("reads"))
    text += fmt::format("Reads will move to the {} together with those of the other proxies.\n",
                        word("reads_wanted"));
  for (const Json& reads : status.value("compared_reads", Json::array())) {
    text += fmt::format(
        "\n{}\n  {} equal, {} different, {} failed; {:.2f} ms on the origin, {:.2f} ms on the "
        "target\n",
        printable(reads.value("statement", "")), reads.value("equal", 0UZ),
        reads.value("different", 0UZ), reads.value("failed", 0UZ),
        reads.value("origin_mean_seconds", 0.0) * 1000,
        reads.value("target_mean_seconds", 0.0) * 1000);
  }
  return text;
}

}  // namespace

int run_proxy_set(const Invocation& invocation) {
  const Result<Json> status = ask_proxy(invocation.arguments, invocation.stop);
  if (!status) return report_failure(status.error(), invocation.arguments.json);
  print(invocation.arguments.json ? to_text(*status) + "\n" : status_text(*status));
  return exit_success;
}

}  // namespace rowferry::cli
