#include "formats/events/reader.h"

#include <nlohmann/json.hpp>

#include "formats/json_text.h"
#include "model/value_text.h"

namespace rowferry::events {
namespace {

using Json = nlohmann::ordered_json;
using Records = std::vector<Reader::Record>;

// Debezium's form of a value depends on the source's type, which only the target's can hint at.
Result<Json> from_debezium(const Type& type, const Json& value) {
  if (type.kind == Kind::bytes && value.is_string()) {
    const std::optional<std::string> bytes = from_base64(value.get<std::string>());
    return bytes ? Result<Json>("0x" + to_hex(*bytes)) : fail(Fault::bad_value, "it is not base64");
  }
  if (!value.is_number_integer()) return value;
  const auto number = value.get<std::int64_t>();
  if (type.kind == Kind::date)
    return to_text(type, bytes_of(Date::from_days(std::int32_t(number))));
  if (type.kind == Kind::duration || type.kind == Kind::time)
    return to_text({Kind::duration}, bytes_of(std::int64_t(Wide{number} * 1000)));
  if (!has_date(type.kind)) return value;
  // As microseconds these lie within four months of 1970, and as milliseconds they reach to 2286.
  constexpr std::int64_t doubtful = 10'000'000'000'000;
  if (type.scale > 3 && number != 0 && number > -doubtful && number < doubtful) {
    return fail(Fault::bad_value, "{} may be of milliseconds, but the column has microseconds",
                number)
        .hint("give the column as many digits of a second as the source's has");
  }
  const DateTime moment = DateTime::from_ticks(number, type.scale <= 3 ? 1000 : 1'000'000);
  return to_text({Kind::datetime}, bytes_of(moment));
}

Failure is_partial() {
  return fail(Fault::bad_value, "the event lacks columns")
      .hint("publish whole rows, with their before images");
}

}  // namespace

class Reader::Event {
 public:
  Event(Reader& reader, const Json& json) : reader_(reader), table_(reader.table_), json_(json) {}

  Result<Records> waevent() {
    const Json& metadata = json_.at("metadata");
    const std::string operation = metadata.at("OperationName");
    if (operation == "Truncate") return truncates();
    if (!metadata.contains("TableName") || !TRY(reader_.takes(metadata.at("TableName"))))
      return Records();
    Records records;
    if (metadata.value("PK_UPDATE", "") == "true") {
      if (json_.at("before").is_null()) return is_partial();
      const Json row = TRY(by_position("before", true));
      std::string record = TRY(to_record(row));
      records.push_back({true, true, std::move(record)});
    }
    const Json row = TRY(by_position("data", operation == "DELETE"));
    records.push_back({operation == "DELETE", operation != "INSERT", TRY(to_record(row))});
    return records;
  }

  Result<Records> debezium() {
    const std::string op = json_.value("op", "");
    if (op.empty()) return Records();
    const Json& source = json_.at("source");
    if (!TRY(reader_.takes(source.value("db", "") + "." + source.value("table", ""))))
      return Records();
    if (op == "t") return truncates();
    Json row = json_.at(op == "d" ? "before" : "after");
    if (!row.is_object() || (op != "d" && row.size() < table_.columns.size())) return is_partial();
    for (const auto& [name, value] : row.items()) {
      const std::optional<std::size_t> column = table_.find_column(name);
      Result<Json> plain = column ? from_debezium(table_.columns[*column].type, value) : value;
      if (!plain) return within("field " + name, plain.error());
      value = *std::move(plain);
    }
    return Records{{op == "d", op == "d" || op == "u", TRY(to_record(row))}};
  }

 private:
  static Failure truncates() {
    return fail(Fault::bad_value, "the event empties a table, which `load` does not do")
        .hint("empty it yourself, and load the lines that follow");
  }

  // An event has a document as a string, and a record has it as it is.
  Result<std::string> to_record(const Json& row) const {
    std::vector<std::string> fields;
    for (const auto& [name, value] : row.items()) {
      if (value.is_structured())
        return fail(Fault::bad_value, "field {}: it is not a plain value", name);
      const std::optional<std::size_t> column = table_.find_column(name);
      const bool is_document =
          column && table_.columns[*column].type.kind == Kind::json && value.is_string();
      const std::string text = is_document ? value.get<std::string>() : value.dump();
      if (is_document && !is_json(text))
        return fail(Fault::bad_value, "field {}: it is not JSON", name);
      fields.push_back(Json(name).dump() + ":" + text);
    }
    return "{" + joined(fields, ",") + "}";
  }

  Result<Json> by_position(const std::string& image, bool needs_only_key) const {
    const Json& values = json_.at(image);
    const Json names = json_.at("metadata").value("ColumnNames", Json());
    if (names.is_null() && (!reader_.has_order_ || values.size() != table_.columns.size())) {
      return fail(Fault::bad_value, "its {} values cannot be matched with the table's columns",
                  values.size())
          .hint("publish them with --column-names");
    }
    const std::string present =
        from_base64(json_.at(image + "PresenceBitMap").get<std::string>()).value_or("");
    Json row = Json::object();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string name =
          names.is_null() ? table_.columns[i].name : names.at(i).get<std::string>();
      if (bit_at(present, i / 7 * 8 + i % 7)) {
        row[name] = values.at(i);
      } else if (!needs_only_key) {
        return is_partial();
      }
    }
    return row;
  }

  Reader& reader_;
  const Table& table_;
  const Json& json_;
};

Result<bool> Reader::takes(const std::string& source) {
  if (!only_.empty()) return source == only_ || source.ends_with("." + only_);
  if (first_source_.empty()) first_source_ = source;
  if (source == first_source_) return true;
  return fail(Fault::bad_value, "the event is of {}, and those before it of {}", source,
              first_source_)
      .hint("choose one with --from-table");
}

Result<std::optional<Records>> Reader::read(std::string_view line) {
  constexpr int max_depth = 64;
  bool is_too_deep = false;
  const Json whole = Json::parse(
      line,
      [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
        is_too_deep |= depth > max_depth;
        return !is_too_deep;
      },
      false);
  if (is_too_deep) return std::nullopt;
  const Json& json =
      whole.contains("schema") && whole.contains("payload") ? whole.at("payload") : whole;
  const auto has = [&](const char* one, const char* other) {
    return json.contains(one) && json.contains(other);
  };
  try {
    if (has("metadata", "dataPresenceBitMap")) return Event(*this, json).waevent();
    if (has("source", "ts_ms") || has("status", "data_collections"))
      return Event(*this, json).debezium();
  } catch (const Json::exception& problem) {
    return fail(Fault::bad_value, "the event is malformed: {}", problem.what());
  }
  return std::nullopt;
}

}  // namespace rowferry::events
