// For LD_PRELOAD. The system's clock seems off by the seconds in the file that CLOCK_SKEW_FILE
// names. The kernel's is not, so a wait that goes by that clock lasts as if it were set back
// midway.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

namespace {

time_t skew() {
  static const char* const path = std::getenv("CLOCK_SKEW_FILE");
  static const int file = path == nullptr ? -1 : open(path, O_RDONLY | O_CLOEXEC);
  time_t seconds = 0;
  return pread(file, &seconds, sizeof seconds, 0) == sizeof seconds ? seconds : 0;
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int clock_gettime(clockid_t clock, timespec* now) noexcept {
  const long outcome = syscall(SYS_clock_gettime, clock, now);
  if (outcome == 0 && clock == CLOCK_REALTIME) now->tv_sec += skew();
  return int(outcome);
}

extern "C" time_t time(time_t* copy) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (copy != nullptr) *copy = now.tv_sec;
  return now.tv_sec;
}

#pragma GCC visibility pop
