#include "wire/http/service.h"

#include <random>

#include "model/pause.h"
#include "model/text.h"

namespace rowferry::http {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

// After these the job itself tries again, from its stored state.
constexpr unsigned most_tries = 6;

Result<void> sleep_for(std::chrono::milliseconds length, const std::stop_token& stop) {
  return pause_for(length, stop) ? Result<void>() : fail(Fault::interrupted, "interrupted");
}

std::chrono::seconds asked_wait(const Result<Response>& response) {
  if (!response || !response->headers.contains("retry-after")) return 0s;
  const auto seconds = parse_number<unsigned>(response->headers.at("retry-after"));
  return std::chrono::seconds(std::min(seconds.value_or(0), 300U));
}

}  // namespace

Result<std::string> Tokens::get(const std::stop_token& stop, std::string_view refused) {
  const std::scoped_lock lock(mutex_);
  if (token_.text.empty() || token_.text == refused ||
      std::chrono::steady_clock::now() >= token_.good_until)
    token_ = TRY(fetch_(stop));
  return token_.text;
}

Tokens::Fetch client_credentials(Options options, std::string url,
                                 std::map<std::string, std::string> fields) {
  fields["grant_type"] = "client_credentials";
  return [options = std::move(options), url = std::move(url),
          form = form_encoded(fields)](const std::stop_token& stop) -> Result<Token> {
    const auto asked_at = std::chrono::steady_clock::now();
    const Response response =
        TRY(Service(options, nullptr, stop).send({"POST", url, {}, form}, Repeat::freely));
    const json body = json::parse(response.body, nullptr, false);
    Token token{text_at(body, "/access_token")};
    if (!response.is_success() || token.text.empty()) {
      return fail(response.fault() == Fault::unreachable ? Fault::unreachable : Fault::refused,
                  "{} gave no token: HTTP {}", url, response.status)
          .hint("check the client's id and secret");
    }
    if (const auto seconds = parse_number<unsigned>(text_at(body, "/expires_in")))
      token.good_until = asked_at + std::chrono::milliseconds(*seconds * 800ULL);
    return token;
  };
}

Service::Service(Options options, std::shared_ptr<Tokens> tokens, std::stop_token stop)
    : shown_(options.shown),
      tokens_(std::move(tokens)),
      stop_(std::move(stop)),
      client_(std::move(options), stop_) {}

Result<Response> Service::send(const Request& request, Repeat repeat, const BodySink& sink) {
  bool has_streamed = false;
  const BodySink noting = [&](std::string_view piece) {
    has_streamed = true;
    return sink(piece);
  };
  std::string refused;
  for (unsigned tries = 1;; ++tries) {
    Request named = request;
    const std::string token = tokens_ ? TRY(tokens_->get(stop_, refused)) : "";
    if (tokens_) named.headers.push_back("Authorization: Bearer " + token);
    Result<Response> response = client_.send(named, sink ? noting : sink);
    const long status = response ? response->status : 0;
    if (status == 401 && tokens_ && std::exchange(refused, token).empty()) continue;
    const Fault fault = response ? response->fault() : response.error().fault;
    const bool may_repeat =
        status == 429 || (fault == Fault::unreachable && repeat == Repeat::freely && !has_streamed);
    if (!may_repeat || tries >= most_tries) return response;
    TRY(sleep_for(asked_wait(response), stop_));
    TRY(pause(tries));
  }
}

Result<void> Service::pause(unsigned tries) const {
  const auto usual = std::min<std::chrono::milliseconds>(50ms * (1 << std::min(tries, 8U)), 5s);
  // Rivals must not come back together.
  return sleep_for(usual * (75 + std::random_device()() % 50) / 100, stop_);
}

Failure Service::failure(const Response& response, std::string_view words) const {
  return fail(response.fault(), "{}: HTTP {}: {}", shown_, response.status,
              printable(first_bytes(words.empty() ? response.body : words, 600)));
}

const json& items_at(const json& document, const char* pointer) {
  static const json nothing;
  const json::json_pointer place(pointer);
  return document.contains(place) ? document[place] : nothing;
}

std::string text_at(const json& document, const char* pointer) {
  const json& found = items_at(document, pointer);
  if (found.is_null()) return "";
  return found.is_string() ? found.get<std::string>() : found.dump();
}

Result<json> json_of(const Response& response) {
  json document = json::parse(response.body, nullptr, false);
  if (!document.is_discarded()) return document;
  return fail(Fault::unreachable, "a reply is not JSON: {}",
              printable(first_bytes(response.body, 100)));
}

}  // namespace rowferry::http
