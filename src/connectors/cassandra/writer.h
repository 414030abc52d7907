#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "connectors/cassandra/job_table.h"

namespace rowferry::cassandra {

// The tables that this attempt has created or emptied, where no row can have been written before.
class FreshTables {
 public:
  void add(TableId table) {
    const std::scoped_lock lock(mutex_);
    tables_.insert(table);
  }
  bool contains(TableId table) {
    const std::scoped_lock lock(mutex_);
    return tables_.contains(table);
  }

 private:
  std::mutex mutex_;
  std::set<TableId> tables_;
};

// `job` and `fresh` must outlive it.
std::unique_ptr<Writer> make_writer(std::shared_ptr<const cql::Cluster> cluster, JobTable& job,
                                    FreshTables& fresh, std::stop_token stop);

}  // namespace rowferry::cassandra
