#pragma once

#include <map>
#include <memory>

#include "model/source.h"
#include "wire/cql/cluster.h"

namespace rowferry::cassandra {

// What a reader takes from its cluster's tables.
struct Coverage {
  RowFilter filter;
  cql::Token after = 0;
  cql::Token through = 0;
  std::map<TableName, std::uint64_t> estimated_rows;  // On the whole ring.

  static Result<Coverage> of(const RowFilter& filter, const cql::Partitioner& partitioner);
};

std::unique_ptr<SourceReader> make_reader(std::shared_ptr<const cql::Cluster> cluster,
                                          Coverage coverage, std::stop_token stop);

}  // namespace rowferry::cassandra
