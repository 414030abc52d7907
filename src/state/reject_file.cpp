#include "state/reject_file.h"

#include <nlohmann/json.hpp>

#include "model/text.h"
#include "model/value_text.h"

namespace rowferry {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const Type& type, Cell cell) {
  if (cell.is_garbled()) return {{"hex", to_hex(cell.bytes())}};
  return cell.has_value() ? Json(to_text(type, cell.bytes())) : Json();
}

Result<void> append_file(File& from, File& to) {
  constexpr std::uint64_t piece = std::uint64_t{1} << 16;
  Buffer bytes;
  std::uint64_t left = TRY(from.size());
  TRY(from.seek(0));
  for (; left > 0; left -= bytes.size()) {
    if (!TRY(from.read(std::min(left, piece), bytes)))
      return fail(Fault::storage, "a temporary file of rejected rows is cut short");
    TRY(to.write(bytes.view()));
  }
  return to.sync();
}

}  // namespace

Result<void> PendingRejects::add(const Table& table, Row row, std::size_t column,
                                 std::string_view reason) {
  Json values = Json::object();
  Packed<Cell> cells = row.begin();
  for (const Column& each : table.columns) values[each.name] = to_json(each.type, cells.next());
  const Json line{{"table", table.name.text()},
                  {"key", show_key(table, row)},
                  {"column", table.columns[column].name},
                  {"reason", reason},
                  {"row", values}};
  File& lines = lines_ ? *lines_ : lines_.emplace(TRY(File::temporary(folder_)));
  return lines.write(line.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

Result<void> RejectFile::open(const std::filesystem::path& path, const RejectsRecord& committed) {
  std::error_code missing;
  record_ = {std::filesystem::absolute(path).lexically_normal(),
             std::filesystem::file_size(path, missing)};
  if (missing) record_.bytes = 0;
  // A file at a new path keeps what it has, and so does one that the user has shortened.
  if (record_.path != committed.path || record_.bytes <= committed.bytes) return {};
  record_.bytes = committed.bytes;
  return TRY(File::open(path)).truncate(record_.bytes);
}

Result<void> RejectFile::commit(
    PendingRejects& pending, StateUpdate update,
    const std::function<Result<void>(const StateUpdate&)>& commit_unit) {
  std::optional<File> lines = std::exchange(pending.lines_, std::nullopt);
  if (!lines) return commit_unit(update);
  const std::scoped_lock lock(mutex_);
  if (std::exchange(in_doubt_, true)) return fail(Fault::interrupted, "an earlier commit failed");
  File file = TRY(File::open(record_.path));
  TRY(file.seek(TRY(file.size())));
  TRY(append_file(*lines, file));
  record_.bytes = TRY(file.size());
  store(record_, update);
  TRY(commit_unit(update));
  in_doubt_ = false;
  return {};
}

}  // namespace rowferry
