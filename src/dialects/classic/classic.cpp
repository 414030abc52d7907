#include "dialects/classic/classic.h"

#include <ranges>

#include "dialects/cassandra.h"
#include "dialects/types.h"
#include "model/text.h"

namespace rowferry::classic {
namespace {

// A column's type as the tables name it.
struct Form {
  std::vector<std::string> names;  // From the closest.
  std::uint32_t p = 0;
  std::uint32_t s = 0;
};

Form mysql_form(const Column& column) {
  if (!column.type.labels.empty()) return {{column.type.kind == Kind::label_set ? "set" : "enum"}};
  const Spelling spelling(column.native_type);
  const std::string name = spelling.words.substr(0, spelling.words.find(' '));
  const auto argument = [&](std::size_t i) {
    return i < spelling.arguments.size()
               ? parse_number<std::uint32_t>(spelling.arguments[i]).value_or(0)
               : 0;
  };
  if (has_date(column.type.kind) || column.type.kind == Kind::duration)
    return {{name}, 0, argument(0)};
  Form form{{name}, argument(0), argument(1)};
  if (column.native_type == "tinyint(1)") form.names = {"boolean", name};
  if (!spelling.words.contains("unsigned")) return form;
  form.names = {name + " unsigned"};
  if (column.type.kind != Kind::integer && column.type.kind != Kind::unsigned64)
    form.names.push_back(name);
  return form;
}

// CQL declares no sizes, so they are the user's bounds.
Form cql_form(const Column& column, const TypeChoice& choice) {
  if (is_nested(column.type.kind) || !column.type.name.empty()) return {{"nested"}};
  const bool is_decimal = column.type.kind == Kind::decimal;
  return {{column.native_type},
          is_decimal ? choice.decimal_digits : choice.text_bound,
          choice.decimal_scale};
}

bool lists(std::string_view list, std::string_view name) {
  return std::ranges::any_of(std::views::split(list, std::string_view(", ")),
                             [&](auto each) { return std::string_view(each) == name; });
}

bool is_within(Span span, std::uint32_t number) {
  return number >= span.least && number <= span.most;
}

}  // namespace

std::optional<std::string> type_for(const Dialect& dialect, const Table& source,
                                    const Column& column, const TypeChoice& choice) {
  const bool is_cql = source.family == cassandra::family;
  const Form form = is_cql ? cql_form(column, choice) : mysql_form(column);
  for (const Section& section : is_cql ? from_cql() : from_mysql()) {
    if (!lists(section.dialects, dialect.name)) continue;
    for (const std::string& name : form.names) {
      for (const Row& row : section.rows) {
        if (lists(row.sources, name) && is_within(row.p, form.p) && is_within(row.s, form.s))
          return spelled(row.target, form.p, form.s);
      }
    }
  }
  return std::nullopt;
}

}  // namespace rowferry::classic
