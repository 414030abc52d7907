#pragma once

#include <memory>

#include "connectors/sqlite/job_table.h"

namespace rowferry::sqlite {

// `job` must outlive the writer.
Result<std::unique_ptr<Writer>> make_writer(std::unique_ptr<Database> database,
                                            const JobTable& job);

}  // namespace rowferry::sqlite
