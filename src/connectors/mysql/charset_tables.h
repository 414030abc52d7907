#pragma once

#include <string>

#include "formats/mysql/charset.h"
#include "wire/mysql/connection.h"

namespace rowferry::mysql {

// Asks the server what each byte sequence of a character set means. Its tables differ from iconv's
// in places, and they are what the application has been reading.
Result<Charset> learn_charset(Connection& connection, const std::string& name);

}  // namespace rowferry::mysql
