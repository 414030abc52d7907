#include "engine/verify/bookmark.h"

#include "state/stored_json.h"

#include "state/file.h"

namespace rowferry {

constexpr int bookmark_format = 1;

template <>
struct StoredKeys<TableVerdict> {
  static void list(auto& key) {
    key.required("name", &TableVerdict::name);
    key.required("source_rows", &TableVerdict::source_rows);
    key.required("target_rows", &TableVerdict::target_rows);
    key.required("expired", &TableVerdict::expired);
    key.required("mended", &TableVerdict::mended);
    key.required("unchecked", &TableVerdict::unchecked);
    key.required("notes", &TableVerdict::notes);
    key.required("id", &TableVerdict::id);
    key.required("proved_at", &TableVerdict::proved_at);
  }
};

Bookmark::Contents Bookmark::read(const Settings& settings, const JobRecord& job) {
  constexpr std::size_t max_mebibytes = 256;
  try {
    const auto stored = parse_stored(
        read_text_file(settings.local_file(job, "verified"), max_mebibytes).value_or(""));
    if (stored.value("format", bookmark_format) != bookmark_format) return {};
    Contents contents{.is_finished = stored.at("is_finished")};
    for (const nlohmann::json& each : stored.at("equal"))
      contents.equal[{each.at("schema"), each.at("table")}] = each.at("verdict");
    return contents;
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

void Bookmark::open(const Settings& settings, const JobRecord& job, Verdicts& verdicts) {
  if (!path_.empty()) return;
  path_ = settings.local_file(job, "verified");
  if (Contents earlier = read(settings, job); settings.resumes && !earlier.is_finished)
    verdicts = std::move(earlier.equal);
  keep(verdicts, false);
}

void Bookmark::keep_if_due(const Verdicts& verdicts) {
  if (std::chrono::steady_clock::now() - kept_at_ > std::chrono::seconds(5)) keep(verdicts, false);
}

// Without the file, the tables are merely compared again.
void Bookmark::keep(const Verdicts& verdicts, bool is_finished) {
  nlohmann::json equal = nlohmann::json::array();
  for (const auto& [name, verdict] : verdicts) {
    if (verdict.is_equal())
      equal.push_back({{"schema", name.schema}, {"table", name.name}, {"verdict", verdict}});
  }
  const nlohmann::json stored{
      {"format", bookmark_format}, {"is_finished", is_finished}, {"equal", equal}};
  std::error_code ignored;
  if (path_.empty() || equal.empty() || !replace_file(path_, stored.dump()))
    std::filesystem::remove(path_, ignored);
  kept_at_ = std::chrono::steady_clock::now();
}

}  // namespace rowferry
