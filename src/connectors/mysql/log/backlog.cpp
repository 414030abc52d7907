#include "connectors/mysql/log/backlog.h"

#include <cmath>

#include "connectors/mysql/log/search.h"
#include "connectors/mysql/log/settings.h"

namespace rowferry::mysql {

Result<Backlog> backlog_after(Server& server, const LogPosition& position) {
  using std::chrono::seconds;
  const std::int64_t now =
      parse_number<std::int64_t>(TRY(server.query("SELECT UNIX_TIMESTAMP()")).at(0).at(0))
          .value_or(0);
  const auto since = [&](std::uint32_t time) { return seconds(std::max(now - time, 0L)); };
  Backlog backlog;
  TRY(scan_log(server, position.at, [&](const binlog::RawEvent& event, const Place& /*place*/) {
    const bool is_first =
        binlog::starts_group(event.type) || event.type == binlog::EventType::query;
    if (is_first) backlog.age = since(event.time);
    return Result<bool>(!is_first);
  }));
  const std::vector<Place> ends = TRY(ends_of_files(server));
  backlog.bytes = bytes_after(ends, position.at);

  // A file was last written when the next one began.
  std::optional<seconds> closed_for;
  for (const Place& end : ends) {
    if (!closed_for && Place{end.file} > position.read_from())
      closed_for = since(TRY(time_of_file(server, end.file)));
  }
  if (const auto hours = TRY(hours_of_retention(server, TRY(Platform::of(server))))) {
    backlog.kept_for = std::max(
        seconds(std::llround(*hours * 3600)) - closed_for.value_or(seconds(0)), seconds(0));
  }
  return backlog;
}

}  // namespace rowferry::mysql
