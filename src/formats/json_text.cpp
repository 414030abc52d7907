#include "formats/json_text.h"

#include "formats/json_values.h"
#include "model/decimal.h"
#include "model/text.h"

namespace rowferry {
namespace {

// Each level is copied into the next, so depth costs time. MySQL allows 100 levels.
constexpr std::size_t max_depth = 1000;

// JSON's grammar is narrower than Decimal's, which also takes +1, .5, 1. and 01.
std::optional<Decimal> json_number(std::string_view text) {
  const std::optional<Decimal> number = Decimal::parse(text);
  if (!number || text.starts_with('+') || number->whole().empty()) return std::nullopt;
  if (number->whole().size() > 1 && number->whole().starts_with('0')) return std::nullopt;
  if (number->fraction().empty() && text.contains('.')) return std::nullopt;
  return number;
}

Result<std::string> comparable_form(JsonValue value, std::size_t depth) {
  using enum simdjson::ondemand::json_type;
  if (depth > max_depth) return fail(Fault::bad_value, "the JSON is nested too deeply");
  std::vector<std::string> members;
  switch (TRY(checked(value.type()))) {
    case object:
      for (auto member : TRY(checked(value.get_object()))) {
        const std::string key = rowferry::quoted(TRY(checked(member.unescaped_key())), '"');
        members.push_back(key + ":" +
                          TRY(comparable_form(TRY(checked(member.value())), depth + 1)));
      }
      std::ranges::sort(members);
      return "{" + joined(members, ",") + "}";
    case array:
      for (auto element : TRY(checked(value.get_array())))
        members.push_back(TRY(comparable_form(TRY(checked(element)), depth + 1)));
      return "[" + joined(members, ",") + "]";
    case string: return rowferry::quoted(TRY(checked(value.get_string())), '"');
    default: break;
  }
  std::string_view token = value.raw_json_token();
  token = token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
  if (token == "true" || token == "false" || token == "null") return std::string(token);
  if (const std::optional<Decimal> exact = json_number(token)) return exact->comparable();
  return fail(Fault::bad_value, "the JSON is not well formed");
}

}  // namespace

bool is_json(std::string_view text) {
  Buffer unused;
  return write_comparable_json(text, unused);
}

bool json_has_nul(std::string_view text) {
  for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2))
    if (text.substr(at).starts_with("\\u0000")) return true;
  return false;
}

bool write_comparable_json(std::string_view text, Buffer& out) {
  const auto write = [&](JsonValue value) {
    return comparable_form(value, 0).transform([&](const std::string& form) { out.append(form); });
  };
  return with_document(text, write).has_value();
}

}  // namespace rowferry
