#include "engine/settings.h"

#include <cctype>

namespace rowferry {

std::filesystem::path Settings::local_file(const JobRecord& job, std::string_view ending) const {
  std::string name = job_name.substr(0, 64);
  std::ranges::replace_if(
      name, [](char letter) { return std::isalnum(std::uint8_t(letter)) == 0; }, '_');
  return state_dir / fmt::format("{}-{}.{}", name, job.instance, ending);
}

}  // namespace rowferry
