#pragma once

#include "connectors/lake/lake.h"

namespace rowferry::lake {

std::unique_ptr<Writer> make_writer(Lake& lake, std::stop_token stop);

}  // namespace rowferry::lake
