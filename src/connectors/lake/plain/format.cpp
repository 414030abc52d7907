#include "connectors/lake/plain/format.h"

#include "dialects/systems/spark.h"
#include "staging/parquet/file_reader.h"
#include "staging/parquet/file_writer.h"

namespace rowferry::lake::plain {
namespace {

constexpr Dialect dialect = systems::spark("parquet", systems::databricks_types, {});

// Readers skip a name that begins with _, and a commit renames the file.
constexpr std::string_view staged = "_staged-";
// It has no rows, and tells the columns of a table that has no other file.
constexpr std::string_view placeholder = "empty.parquet";

bool is_our_file(std::string_view name) {
  constexpr std::string_view pattern = "part-00000000-0000-0000-0000-000000000000.parquet";
  const auto fits = [](char letter, char wanted) { return wanted == '0' || letter == wanted; };
  return name == placeholder || name.starts_with(staged) || std::ranges::equal(name, pattern, fits);
}

class PlainFormat final : public Format {
 public:
  explicit PlainFormat(Warehouse warehouse) : warehouse_(std::move(warehouse)) {}

  const Traits& traits() const override { return traits_; }
  Result<std::optional<Folder>> jobs(bool /*makes*/) override { return warehouse_.jobs(); }

  Result<std::optional<Snapshot>> read(const TableName& name) override {
    Snapshot snapshot{warehouse_.of(name), {.name = name}};
    const auto [abandoned, is_first_look] = abandoned_.try_emplace(name);
    for (const Listed& file : TRY(snapshot.folder.files(true))) {
      if (file.name.starts_with(staged) && is_first_look) abandoned->second.push_back(file.name);
      if (file.name.contains('/')) return cannot_write(name, "its folder has folders");
      if (!file.name.starts_with('_')) snapshot.files.push_back({file.name, file.bytes});
    }
    if (snapshot.files.empty()) return std::nullopt;
    snapshot.table.columns = TRY(columns_of_file(snapshot.folder, snapshot.files[0].path));
    for (Column& column : snapshot.table.columns) {
      const auto named = std::ranges::find(spark_names, column.native_type, &TypeName::spark);
      const std::string own = lower_case(column.native_type);
      TRY(traits_.set_type(column, named == spark_names.end() ? own : named->own, name));
    }
    return snapshot;
  }

  Result<void> create(const Table& table) override {
    return TRY(read(table.name)) ? table_exists(table.name) : write_placeholder(table);
  }

  Result<void> drop(const TableName& name) override { return warehouse_.of(name).remove_all(); }

  Result<std::vector<std::string>> additions(const TableName& name) override {
    std::vector<std::string> found;
    for (const Listed& file : TRY(warehouse_.of(name).files(true)))
      if (!is_our_file(file.name)) found.push_back("the file " + file.name);
    return found;
  }

  // Each step can be done again.
  Result<bool> commit(const Snapshot& head, const Edit& edit, const Mark& /*mark*/) override {
    const Folder& folder = head.folder;
    if (edit.added.empty()) TRY(write_placeholder(head.table));
    for (const File& file : edit.added)
      if (TRY(folder.has(file.path)))
        TRY(folder.move(file.path, "part-" + file.path.substr(own_prefix_.size())));
    for (const std::string& path : edit.removed)
      if (path != placeholder) TRY(folder.remove(path));
    if (edit.added.empty()) return true;
    TRY(folder.remove(placeholder));
    // The log has taken a unit of ours since these were seen, so whoever began them is fenced out.
    if (edit.added[0].path.starts_with(own_prefix_))
      for (const std::string& path : std::exchange(abandoned_[edit.name], {}))
        TRY(folder.remove(path));
    return true;
  }

 private:
  Result<void> write_placeholder(const Table& table) const {
    const Folder folder = warehouse_.of(table.name);
    const std::string draft = own_prefix_ + std::string(placeholder);
    TRY(TRY(FileWriter::open(folder, draft, table.columns))->finish());
    return folder.move(draft, placeholder);
  }

  Warehouse warehouse_;
  const std::string own_prefix_ = std::string(staged) + random_uuid().substr(0, 9);
  const Traits traits_{dialect, spark_names, false, false, false, own_prefix_};
  std::map<TableName, std::vector<std::string>> abandoned_;
};

}  // namespace

std::unique_ptr<Format> make_format(Warehouse warehouse) {
  return std::make_unique<PlainFormat>(std::move(warehouse));
}

}  // namespace rowferry::lake::plain
