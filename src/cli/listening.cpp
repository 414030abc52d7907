#include "cli/listening.h"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "cli/layout.h"

namespace rowferry::cli {

void stop_when_input_ends() {
  std::thread([] {
    for (char byte = 0; read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    kill(getpid(), SIGTERM);
  }).detach();
}

void tell_address(const Arguments& arguments, const Address& address, bool is_on_loopback,
                  const std::string& admin) {
  const proxy::ServerSettings& server = arguments.proxy.serve.server;
  if (!is_on_loopback && server.logins_file.empty() && server.client_authority.empty())
    fmt::println(stderr,
                 "warning: anyone who can reach this address may read and write; see --logins");
  Json report{{"host", address.host}, {"port", address.port.value_or(0)}};
  if (!admin.empty()) report["admin"] = admin;
  print(arguments.json ? to_text(report) + "\n"
                       : fmt::format("Listening for CQL on {}{}{}\n", address.text(),
                                     admin.empty() ? "" : ", and for proxy-set on ", admin));
  std::fflush(stdout);
}

void tell_trouble(const Error& error) {
  fmt::println(stderr, "warning: {}", printable(error.message));
}

}  // namespace rowferry::cli
