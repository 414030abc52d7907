#include "connectors/mysql/followed_table.h"

#include <algorithm>

#include "connectors/mysql/catalog.h"

namespace rowferry::mysql {
namespace {

using binlog::RowChange;

std::optional<std::size_t> number_in(const Table& table, const std::string& key) {
  const auto found = table.traits.find(key);
  return found == table.traits.end() ? std::nullopt : parse_number<std::size_t>(found->second);
}

// The catalog shows `?` for an emoji in a label, but a row that has the label shows it whole.
Result<std::string> read_label(Server& server, const TableName& table, const Column& column,
                               std::size_t place) {
  const std::string& listed = column.type.labels[place];
  const bool is_set = column.type.kind == Kind::label_set;
  const bool may_be_mangled = column.charset == "utf8mb4" || column.charset == "gb18030" ||
                              column.charset == "binary" || column.charset.starts_with("utf16") ||
                              column.charset == "utf32";
  if (!may_be_mangled) return listed;
  const std::string name = quote(column.name);
  // In a SET, the label is the item that has as many before it as lower bits are set.
  const std::string sql =
      is_set ? fmt::format(
                   "SELECT SUBSTRING_INDEX(SUBSTRING_INDEX(CONVERT({0} USING utf8mb4), ',', "
                   "BIT_COUNT({0} & {1}) + 1), ',', -1) FROM {3} WHERE {0} & {2} LIMIT 1",
                   name, (1ULL << place) - 1, 1ULL << place, quote(table))
             : fmt::format("SELECT CONVERT({0} USING utf8mb4) FROM {1} WHERE {0} = {2} LIMIT 1",
                           name, quote(table), place + 1);
  const TextRows found = TRY(TRY(server.connect(server.stop()))->query(sql));
  if (!found.empty()) return found[0][0];
  return fail(Fault::unsafe,
              "column {} has the label '{}', which the server's catalog may have "
              "mangled, and no row is left that shows it",
              column.name, listed);
}

}  // namespace

Result<void> FollowedTable::define(Server& server, Table table) {
  facts_.charsets = TRY(server.charsets(table));
  facts_.hidden_columns = number_in(table, trait::hidden_columns).value_or(0);
  facts_.row_end = number_in(table, trait::row_end);
  const auto is_json = [](const Column& column) { return column.type.kind == Kind::json; };
  if (std::ranges::any_of(table.columns, is_json) &&
      TRY(server.query("SELECT CAST('1.0' AS JSON)")).at(0).at(0) == "1")
    facts_.json_doubles = binlog::WholeDoubles::bare;
  facts_.true_label = [&server, this](const Column& column, std::size_t place) {
    return read_label(server, name_, column, place);
  };
  facts_.table = std::move(table);
  return {};
}

void FollowedTable::matter_from(const Place& from) {
  if (matters_after_.file.empty() || from < matters_after_) matters_after_ = from;
}

void FollowedTable::subscribe(const Place& from) {
  subscribed_from_ = from;
  matter_from(from);
}

void FollowedTable::watch(const ForeignKey& key, const TableName& child, const Place& child_from) {
  cascades_.push_back({key, child, child_from});
  std::ranges::stable_sort(cascades_, {}, &Cascade::child_from);
  matter_from(child_from);
}

const TableName* FollowedTable::cascades_into(const Place& place) const {
  return !cascades_.empty() && place > cascades_.front().child_from ? &cascades_.front().child
                                                                    : nullptr;
}

void FollowedTable::set_layout(std::string_view layout) {
  if (layout == layout_) return;
  layout_ = layout;
  decoder_.reset();
}

Result<std::optional<Obstacle>> FollowedTable::read(const binlog::RowsEvent& event, Batch& batch) {
  const auto could_fire = [&](const Cascade& cascade) {
    return event.change == RowChange::remove || cascade.key.acts_on_update || facts_.row_end;
  };
  const bool may_cascade = event.checks_foreign_keys && event.change != RowChange::write &&
                           std::ranges::any_of(cascades_, could_fire);
  if (!subscribed_from_ && !may_cascade) return std::nullopt;
  if (Result<void> decoded = decode(event, batch); !decoded) {
    if (decoded.error().fault == Fault::unreachable) return Failure(decoded.error());
    Error error = within(name_.text(), decoded.error()).error();
    if (error.remedy.empty()) error.remedy = "copy the table again with --recopy";
    return Obstacle{matters_after_, std::move(error)};
  }
  for (const auto& [key, child, child_from] : cascades_) {
    if (!may_cascade || !fires(key, event.change, batch)) continue;
    return Obstacle{child_from, fail(Fault::unsafe,
                                     "a change to {} may cascade into {} through the foreign key "
                                     "{}, and the log does not show cascades",
                                     name_.text(), child.text(), key.name)
                                    .hint("copy it again with --recopy {}", child.text())
                                    .error()};
  }
  return std::nullopt;
}

Result<void> FollowedTable::decode(const binlog::RowsEvent& event, Batch& batch) {
  if (!event.has_whole_rows) {
    return fail(Fault::unsafe, "the log holds only part of a row")
        .hint(
            "a connection has changed binlog_row_image or binlog_row_value_options; stop it "
            "doing so, and copy the table again with --recopy");
  }
  binlog::RowDecoder& decoder =
      decoder_ ? *decoder_ : decoder_.emplace(TRY(binlog::RowDecoder::of(facts_, layout_)));
  return decoder.decode(event, batch);
}

bool FollowedTable::fires(const ForeignKey& key, RowChange change, const Batch& rows) const {
  // In a system-versioned table a delete is logged as an update.
  if (facts_.row_end) return true;
  if (change == RowChange::remove) return key.acts_on_delete;
  if (!key.acts_on_update) return false;
  std::vector<Cell> before;
  std::vector<Cell> after;
  for (const Row row : rows) {
    row.split(row.op() == Op::update_before ? before : after);
    for (std::size_t i = 0; row.op() == Op::update_after && i < after.size(); ++i) {
      const auto is_this_column = [&](const std::string& referenced) {
        return equal_ignoring_case(referenced, facts_.table.columns[i].name);
      };
      if (before[i].encoded() != after[i].encoded() &&
          std::ranges::any_of(key.parent_columns, is_this_column)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace rowferry::mysql
