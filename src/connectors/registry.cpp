#include "connectors/registry.h"

#include <algorithm>
#include <array>

#include "connectors/cassandra/schema.h"
#include "connectors/cassandra/source.h"
#include "connectors/cassandra/target.h"
#include "connectors/mysql/log/files.h"
#include "connectors/mysql/source.h"
#include "connectors/postgres/target.h"
#include "connectors/sqlite/target.h"
#include "formats/mysql/ddl/script.h"
#include "model/text.h"
#include "state/file.h"

namespace rowferry {
namespace {

struct Connector {
  std::string_view scheme;
  bool is_file = false;  // Its URL is `scheme:PATH`, not `scheme://host`.
  decltype(&open_source) source = nullptr;
  decltype(&open_target) target = nullptr;
};

constexpr std::array connectors{
    Connector{.scheme = "mysql", .source = mysql::open_source},
    Connector{.scheme = "mariadb", .source = mysql::open_source},
    Connector{
        .scheme = "cassandra", .source = cassandra::open_source, .target = cassandra::open_target},
    Connector{
        .scheme = "scylla", .source = cassandra::open_source, .target = cassandra::open_target},
    Connector{.scheme = "postgresql", .target = postgres::open_target},
    Connector{.scheme = "postgres", .target = postgres::open_target},
    Connector{.scheme = "sqlite", .is_file = true, .target = sqlite::open_target},
};

template <typename Open>
Result<Open> find(const Url& url, Open Connector::* role, std::string_view role_name) {
  std::vector<std::string_view> known;
  for (const Connector& connector : connectors) {
    if (connector.*role == nullptr) continue;
    known.push_back(connector.scheme);
    if (connector.scheme != url.scheme) continue;
    if (connector.is_file != url.file.empty()) return connector.*role;
    return fail(Fault::usage, "the {}'s URL is not well formed", role_name)
        .hint("write it like {}:{}", url.scheme,
              connector.is_file ? "PATH" : "//user:password@host/database");
  }
  // What stands before the first colon may be a user's name, but never a password.
  return fail(Fault::usage, "'{}' is not a kind of {}", url.scheme, role_name)
      .hint("its URL must begin with one of: {}", joined(known, ", "));
}

}  // namespace

Result<void> check_source_url(const Url& url) {
  TRY(find(url, &Connector::source, "source"));
  return {};
}

Result<void> check_target_url(const Url& url) {
  TRY(find(url, &Connector::target, "target"));
  return {};
}

Result<std::unique_ptr<Source>> open_source(const Url& url, SpoolSpace& spool,
                                            const std::stop_token& stop) {
  return TRY(find(url, &Connector::source, "source"))(url, spool, stop);
}

Result<std::unique_ptr<Target>> open_target(const Url& url, const JobOwner& owner,
                                            const std::stop_token& stop) {
  return TRY(find(url, &Connector::target, "target"))(url, owner, stop);
}

Result<std::unique_ptr<EventStream>> read_log_files(std::vector<std::string> paths,
                                                    const Selection& selection, SpoolSpace& spool) {
  return mysql::read_log_files(std::move(paths), selection, spool);
}

bool is_schema_file(std::string_view path) {
  const std::string lowered = lower_case(path);
  return !path.contains("://") && (lowered.ends_with(".sql") || lowered.ends_with(".cql"));
}

Result<Catalog> read_schema_file(const std::string& path) {
  constexpr std::size_t max_mebibytes = 1024;
  const std::string text = TRY(read_text_file(path, max_mebibytes));
  Result<Catalog> catalog = lower_case(path).ends_with(".cql") ? cassandra::read_script(text)
                                                               : mysql::ddl::read_script(text);
  if (!catalog) return within(path, catalog.error());
  return catalog;
}

}  // namespace rowferry
