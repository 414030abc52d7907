#pragma once

#include "model/log.h"

namespace rowferry::mysql::ddl {

// What an ALTER from one definition to the other has done to the rows. A strict one would have
// failed on a NULL in a column that it makes NOT NULL.
TableChange effect_on_rows(const Table& before, const Table& after, bool is_strict);

}  // namespace rowferry::mysql::ddl
