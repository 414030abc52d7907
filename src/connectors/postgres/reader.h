#pragma once

#include <memory>

#include "model/reader.h"
#include "wire/postgres/connection.h"

namespace rowferry::postgres {

std::unique_ptr<Reader> make_reader(std::unique_ptr<Connection> connection);

}  // namespace rowferry::postgres
