#pragma once

#include "proxy/query/writes.h"
#include "proxy/server/service.h"

// The bodies of RESULT and EVENT.
namespace rowferry::proxy {

// Columns as a RESULT lists them, for each version of the protocol.
class Metadata {
 public:
  Metadata() = default;
  explicit Metadata(const std::vector<ColumnSpec>& columns);

  std::size_t count() const { return count_; }
  // It changes when they do.
  const std::string& id() const { return id_; }
  std::string_view specs(int version) const {
    return specs_.at(std::size_t(version - cql::oldest_version));
  }
  bool is_of_one_table() const { return is_of_one_table_; }

 private:
  std::size_t count_ = 0;
  bool is_of_one_table_ = false;
  std::array<std::string, cql::newest_version - cql::oldest_version + 1> specs_;
  std::string id_ = std::string(16, '\0');
};

enum class Described : std::uint8_t { fully, not_at_all, as_changed };

Reply void_result();
Reply rows_result(int version, const Metadata& columns, Described described,
                  const ResultPage& page);
Reply keyspace_result(const std::string& keyspace);
Reply prepared_result(int version, std::string_view id, const Metadata& markers,
                      const std::vector<std::size_t>& routing_markers, const Metadata& result);

// `verb` is CREATED, UPDATED or DROPPED.
std::string schema_event(std::string_view verb, cql::Object object, const TableName& name);
Reply schema_result(std::string_view event);

}  // namespace rowferry::proxy
