#include "formats/json_text.h"

#include <nlohmann/json.hpp>

#include "model/decimal.h"
#include "model/text.h"

namespace rowferry {
namespace {

using nlohmann::json;

// Each level is copied into the next, so depth costs time. MySQL allows 100 levels.
constexpr std::size_t max_depth = 1000;

class Normalizer final : public json::json_sax_t {
 public:
  std::string_view result() const { return open_.front().members.front(); }

  bool null() override { return add("null"); }
  bool boolean(bool value) override { return add(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return number(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) override { return number(std::to_string(value)); }
  bool number_float(double /*rounded*/, const std::string& text) override { return number(text); }
  bool string(std::string& value) override { return add(rowferry::quoted(value, '"')); }
  bool binary(json::binary_t& /*value*/) override { return false; }

  bool key(std::string& name) override {
    open_.back().key = rowferry::quoted(name, '"') + ":";
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override {
    std::ranges::sort(open_.back().members);
    return add("{" + close() + "}");
  }
  bool end_array() override { return add("[" + close() + "]"); }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& /*problem*/) override {
    return false;
  }

 private:
  struct Container {
    std::string key;
    std::vector<std::string> members;
  };

  bool add(const std::string& value) {
    open_.back().members.push_back(open_.back().key + value);
    return true;
  }
  bool number(std::string_view text) {
    const std::optional<Decimal> parsed = Decimal::parse(text);
    return add(parsed ? parsed->comparable() : std::string(text));
  }
  bool open() {
    open_.emplace_back();
    return open_.size() <= max_depth;
  }
  std::string close() {
    std::string members = joined(open_.back().members, ",");
    open_.pop_back();
    return members;
  }

  std::vector<Container> open_{1};
};

}  // namespace

bool is_json(std::string_view text) { return !text.contains('\0') && json::accept(text); }

bool json_has_nul(std::string_view text) {
  for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2))
    if (text.substr(at).starts_with("\\u0000")) return true;
  return false;
}

bool write_comparable_json(std::string_view text, Buffer& out) {
  Normalizer normalizer;
  if (text.contains('\0') || !json::sax_parse(text, &normalizer)) return false;
  out.append(normalizer.result());
  return true;
}

}  // namespace rowferry
