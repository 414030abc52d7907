#pragma once

#include <map>
#include <string>

#include "model/url.h"
#include "wire/http/client.h"

namespace rowferry::clickhouse {

using Settings = std::map<std::string, std::string>;

struct Endpoint {
  static Result<Endpoint> from(const Url& url);

  std::string address;  // With its scheme.
  std::string database;
  http::Options options;
  Settings settings;  // Of every statement.
};

}  // namespace rowferry::clickhouse
