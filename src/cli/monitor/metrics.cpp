#include "cli/job_summary.h"
#include "cli/monitor/exposition.h"
#include "cli/monitor/view.h"

namespace rowferry::cli {

std::string metrics_of(const View& view) {
  const Progress& progress = view.progress;
  Exposition out(label("name", view.job));  // Prometheus keeps the label `job` for itself.
  out.family("activity", "1 for what the job is doing.");
  const std::string_view activity = activity_of(progress);
  for (const char* const each : {"preparing", "copying", "paused", "catching up", "in step"})
    out.add(activity == each ? 1 : 0, label("activity", each));
  out.family("copied_rows", "Rows copied, by earlier runs too.").add(progress.rows);
  out.family("expected_rows", "An estimate of the rows to copy.").add(progress.rows_expected);
  out.family("copied_bytes_total", "Bytes copied by this process.").add(progress.bytes);
  out.family("changes_total", "Logged changes applied by this process.").add(progress.changes);
  out.family("conflicts_total", "Changes that lost a conflict.").add(progress.conflicts);
  out.family("retries_total", "Times that a connection was lost.").add(progress.retries);
  out.family("lag_seconds", "How far the target is behind, while the log is followed.");
  if (const std::optional<std::int64_t> lag = lag_of(progress)) out.add(*lag);
  out.family("table_phase", "1 for the phase that a table is in.");
  for (const TableReport& each : view.tables)
    out.add(1, label("table", each.source) + "," + label("phase", phase_of(each)));
  out.family("table_copied_rows", "A table's rows that are copied and committed.");
  for (const TableReport& each : view.tables) out.add(each.rows, label("table", each.source));
  out.family("table_rejected_rows", "A table's rows that the target could not hold.");
  for (const TableReport& each : view.tables) out.add(each.rejected, label("table", each.source));
  return out.text;
}

}  // namespace rowferry::cli
