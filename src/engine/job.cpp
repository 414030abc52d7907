#include "engine/job.h"

#include <cctype>

#include "engine/crash_point.h"

namespace rowferry {

Result<void> Job::commit(Writer& writer, std::string_view unit, StateUpdate update,
                         PendingRejects* rejected) {
  const auto commit_unit = [&](const StateUpdate& whole) -> Result<void> {
    crash_point("before", unit);
    TRY(writer.commit(whole));
    crash_point("after", unit);
    return {};
  };
  TRY(rejected != nullptr ? rejects.commit(*rejected, std::move(update), commit_unit)
                          : commit_unit(update));
  if (unit != "plan") ++commits;
  return {};
}

Result<void> Job::on_bad_value(const BadValue& bad, PendingRejects& rejected) const {
  if (record.on_bad_value == OnBadValue::reject)
    return rejected.add(bad.plan.source, bad.row, bad.column, bad.misfit);
  return fail(Fault::bad_value, "{}", bad.describe())
      .hint("run again with --on-bad-value reject, which writes such rows to a file instead");
}

std::filesystem::path Job::local_file(std::string_view ending) const {
  std::string name = settings.job_name.substr(0, 64);
  std::ranges::replace_if(
      name, [](char letter) { return std::isalnum(std::uint8_t(letter)) == 0; }, '_');
  return settings.state_dir / fmt::format("{}-{}.{}", name, record.instance, ending);
}

}  // namespace rowferry
