#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/listening.h"
#include "cli/monitor/admin.h"

namespace rowferry::cli {
namespace {

Result<void> serve_as_proxy(const Arguments& arguments, const std::stop_token& stop) {
  TRY(Admin::check(arguments.admin, arguments.admin_token));
  const std::unique_ptr<proxy::Proxy> proxy =
      TRY(proxy::Proxy::open(arguments.proxy, tell_trouble, stop));
  const std::unique_ptr<Admin> admin =
      TRY(Admin::start(arguments.admin, arguments.admin_token, *proxy));
  tell_address(arguments, proxy->address(), proxy->is_on_loopback(),
               "http://" + admin->address().text());
  proxy->run(stop);
  return {};
}

}  // namespace

int run_proxy(const Invocation& invocation) {
  if (invocation.arguments.ends_with_input) stop_when_input_ends();
  const Result<void> served = serve_as_proxy(invocation.arguments, invocation.stop);
  if (served || served.error().fault == Fault::interrupted) return exit_success;
  return report_failure(served.error(), invocation.arguments.json);
}

}  // namespace rowferry::cli
