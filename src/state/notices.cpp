#include "state/notices.h"

#include "state/stored_json.h"

namespace rowferry {
namespace {

constexpr const char* request_key = "request";
constexpr const char* error_key = "error";

// One that is damaged counts as none: nothing depends on it.
Notices::Notice read_notice(const StoredState& stored, const char* key) {
  try {
    if (!stored.contains(key)) return {};
    const nlohmann::json notice = parse_stored(stored.at(key));
    return {notice.at("text"), notice.at("at")};
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

StateUpdate notice_update(const char* key, const std::string& text) {
  const nlohmann::json notice{{"text", text}, {"at", std::time(nullptr)}};
  return {.put = {{key, dump_lenient(notice)}}};
}

}  // namespace

bool Notices::are_in(const StoredState& stored) {
  return stored.contains(request_key) || stored.contains(error_key);
}

Notices Notices::from(const StoredState& stored) {
  return {read_notice(stored, request_key), read_notice(stored, error_key)};
}

StateUpdate Notices::of_request(const std::string& name) {
  return notice_update(request_key, name);
}

StateUpdate Notices::of_error(const std::string& message) {
  return notice_update(error_key, message);
}

}  // namespace rowferry
