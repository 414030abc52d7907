#include "cli/stop_signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace rowferry::cli {
namespace {

std::atomic<int> received = SIGINT;

}  // namespace

std::stop_token stop_on_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::stop_source source;
  std::thread([signals, source]() mutable {
    for (int signal = 0; sigwait(&signals, &signal) == 0;) {
      received = signal;
      if (!source.request_stop()) _exit(signal_exit_status());
    }
  }).detach();
  return source.get_token();
}

int signal_exit_status() { return 128 + received; }

}  // namespace rowferry::cli
