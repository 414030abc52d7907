#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/dialect.h"
#include "model/target.h"

namespace rowferry::sqlite {

const Dialect& dialect();
bool is_reserved(NameOf what, std::string_view name);

// What an existing column holds without converting it, when we would have stored `wanted`.
std::optional<Type> stored_type(std::string_view declared, bool strict_table, const Type& wanted);

std::vector<std::string> statements(const Table& table, SchemaStep step);
std::vector<std::string> definition(const Table& table);

}  // namespace rowferry::sqlite
