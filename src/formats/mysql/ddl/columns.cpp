#include "formats/mysql/ddl/columns.h"

#include <map>

#include "formats/mysql/definitions.h"
#include "model/extras.h"

namespace rowferry::mysql::ddl {
namespace {

using Sort = IndexDefinition::Sort;

// A type as it is written.
struct Declared {
  std::string name;
  std::vector<std::string> arguments;
  bool is_unsigned = false;
  bool fills_zeros = false;
};

std::string read_type_name(TokenReader& in, ColumnDefinition& column) {
  static const std::map<std::string, std::string> synonyms{
      {"integer", "int"},
      {"int1", "tinyint"},
      {"int2", "smallint"},
      {"int3", "mediumint"},
      {"middleint", "mediumint"},
      {"int4", "int"},
      {"int8", "bigint"},
      {"dec", "decimal"},
      {"numeric", "decimal"},
      {"fixed", "decimal"},
      {"real", "double"},
      {"float4", "float"},
      {"float8", "double"},
      {"character", "char"},
      {"nchar", "char"},
      {"nvarchar", "varchar"},
      {"varcharacter", "varchar"},
      {"bool", "boolean"},
      {"geometrycollection", "geomcollection"}};
  if (in.accept("NATIONAL") || in.sees_any({"NCHAR", "NVARCHAR"}))
    column.encoding.charset = "utf8mb3";
  const std::string given = lower_case(in.take().text);
  std::string name = synonyms.contains(given) ? synonyms.at(given) : given;
  if (name == "double") in.accept("PRECISION");
  if (name == "char" && in.accept_any({"VARYING", "VARCHAR"})) return "varchar";
  if (name != "long") return name;
  if (in.accept("VARBINARY")) return "mediumblob";
  if (!in.accept("VARCHAR")) in.accept_all({"CHAR", "VARYING"});
  return "mediumtext";
}

Result<std::string> read_label(TokenReader& in) {
  if (in.peek().sort == Token::Sort::word && in.peek().text.starts_with('_')) in.take();
  if (!is_utf8(in.peek().text))
    return in.error("the label is not UTF-8; save the file in that encoding");
  std::string label = TRY(in.string());
  label.erase(label.find_last_not_of(' ') + 1);
  std::string escaped;
  for (const char letter : label) {
    const std::size_t special = std::string_view("\\\n\r\0", 4).find(letter);
    escaped += special == std::string_view::npos ? std::string{letter}
                                                 : std::string{'\\', "\\nr0"[special]};
  }
  return quoted(escaped, '\'');
}

// Puts in the sizes that the server would, and drops those that it would not show.
std::string spelled(Declared type) {
  std::vector<std::string>& arguments = type.arguments;
  const std::uint64_t first =
      arguments.empty() ? 0 : parse_number<std::uint64_t>(arguments[0]).value_or(0);
  if (type.name == "boolean") return "tinyint(1)";
  if (type.name == "float" && arguments.size() == 1)
    type = {first > 24 ? "double" : "float", {}, type.is_unsigned};
  if (type.name == "decimal" && arguments.empty()) arguments = {"10"};
  if (type.name == "decimal") arguments.resize(2, "0");
  if ((type.name == "char" || type.name == "binary" || type.name == "bit") && arguments.empty())
    arguments = {"1"};
  if (type.name == "vector" && arguments.empty()) arguments = {"2048"};
  if ((type.name == "text" || type.name == "blob") && first > 0) {
    constexpr std::array prefixes{"tiny", "", "medium", "long", "long"};
    const std::uint64_t bytes = first * (type.name == "text" ? 4 : 1);
    type = {prefixes[(std::bit_width(bytes) - 1) / 8] + type.name};
  }
  const bool is_boolean = type.name == "tinyint" && first == 1 && !type.is_unsigned;
  if ((type.name.ends_with("int") && !is_boolean && !type.fills_zeros) ||
      (type.name == "year" && first != 2) || (type.name.contains("time") && first == 0))
    arguments.clear();
  return type.name + (arguments.empty() ? "" : "(" + joined(arguments, ",") + ")") +
         (type.is_unsigned ? " unsigned" : "") + (type.fills_zeros ? " zerofill" : "");
}

Result<void> read_type(TokenReader& in, ColumnDefinition& column) {
  const Token start = in.peek();
  if (start.sort != Token::Sort::word) return in.expected("a type");
  Declared type{read_type_name(in, column)};
  const bool has_labels = type.name == "enum" || type.name == "set";
  if (has_labels || type.name == "varchar" || type.name == "varbinary" || in.peek().is("(")) {
    TRY(in.list([&]() -> Result<void> {
      type.arguments.push_back(has_labels ? TRY(read_label(in)) : std::to_string(TRY(in.count())));
      return {};
    }));
  }
  for (; in.sees_any({"SIGNED", "UNSIGNED", "ZEROFILL"}); in.take()) {
    type.is_unsigned |= !in.peek().is("SIGNED");
    type.fills_zeros |= in.peek().is("ZEROFILL");
  }
  if (type.name == "json" && in.mode().mariadb) {
    type.name = "longtext";
    column.encoding = {"utf8mb4", "utf8mb4_bin"};
  }
  column.type = spelled(std::move(type));
  const std::optional<Type> known = parse_column_type(column.type);
  if (!known)
    return in.error(start, fmt::format("rowferry does not know the type {}", column.type));
  const bool is_decimal = known->kind == Kind::decimal;
  if (known->scale > (is_decimal ? std::min(known->size, 38U) : 6U) ||
      (is_decimal && known->size > 65) ||
      (known->kind == Kind::bits && (known->size == 0 || known->size > 64)))
    return in.error(start, fmt::format("MySQL has no type {}", column.type));
  return {};
}

// Those that change nothing that we keep.
Result<bool> skip_attribute(TokenReader& in) {
  if (in.accept_any({"VIRTUAL", "STORED", "PERSISTENT", "VISIBLE", "INVISIBLE"}) ||
      in.accept_all({"NOT", "SECONDARY"}) || in.accept_all({"WITHOUT", "SYSTEM", "VERSIONING"}))
    return true;
  if (in.accept("COMPRESSED")) {
    if (in.accept("=")) in.take();
    return true;
  }
  if (!in.accept_any({"SRID", "REF_SYSTEM_ID", "COLUMN_FORMAT", "STORAGE", "ENGINE_ATTRIBUTE",
                      "SECONDARY_ENGINE_ATTRIBUTE"}))
    return false;
  in.accept("=");
  in.take();
  return true;
}

// Those that are not carried over.
Result<bool> read_extra(TokenReader& in, ColumnDefinition& column) {
  if (in.accept("DEFAULT")) {
    column.initial = TRY(Default::read(in));
    if (column.initial.sort != Default::null) column.extras.emplace_back(extra::defaults);
  } else if (in.accept_all({"ON", "UPDATE"})) {
    TRY(Default::read(in));
    column.extras.emplace_back(extra::update_times);
  } else if (in.accept("AUTO_INCREMENT")) {
    column.extras.emplace_back(extra::counters);
    column.initial = {Default::counted};
    column.nullable = false;
  } else if (in.accept("COMMENT")) {
    if (!TRY(in.string()).empty()) column.extras.emplace_back(extra::comments);
  } else if (in.accept("AS") || in.accept_all({"GENERATED", "ALWAYS", "AS"})) {
    if (!in.accept_all({"ROW", "START"}) && !in.accept_all({"ROW", "END"})) TRY(in.skip_group());
    column.extras.emplace_back(extra::generated);
    column.initial = {Default::generated};
  } else {
    return false;
  }
  return true;
}

void make_serial(ColumnDefinition& column, TableDefinition& table) {
  column.nullable = false;
  column.extras.emplace_back(extra::counters);
  column.initial = {Default::counted};
  table.add_index({Sort::unique, "", {{column.name}}});
}

Result<bool> read_attribute(TokenReader& in, ColumnDefinition& column, TableDefinition& table) {
  if (in.accept_all({"NOT", "NULL"})) {
    column.nullable = false;
  } else if (in.accept("NULL")) {
    column.nullable = true;
    if (column.initial.sort == Default::none) column.initial = {Default::null};
  } else if (in.accept("REFERENCES")) {
    TRY(read_parent(in));
    table.is_opaque = true;  // Some servers ignore it, and others do not.
  } else if (in.accept_all({"WITH", "SYSTEM", "VERSIONING"})) {
    table.is_opaque = true;
  } else if (in.accept_all({"PRIMARY", "KEY"}) || in.accept("KEY")) {
    table.add_index({Sort::primary, "", {{column.name}}});
  } else if (in.accept("UNIQUE")) {
    in.accept("KEY");
    table.add_index({Sort::unique, "", {{column.name}}});
  } else if (in.accept_all({"SERIAL", "DEFAULT", "VALUE"})) {
    make_serial(column, table);
  } else if (in.accept("BINARY")) {
    column.encoding.collation = "_bin";
  } else if (in.sees_any({"ASCII", "UNICODE", "BYTE"})) {
    const Token word = in.take();
    column.encoding.charset = word.is("ASCII") ? "latin1" : (word.is("BYTE") ? "binary" : "ucs2");
  } else if (in.sees_any({"CONSTRAINT", "CHECK"})) {
    if (in.accept("CONSTRAINT") && !in.peek().is("CHECK")) in.take();
    TRY(in.expect("CHECK"));
    TRY(read_check(in, table));
  } else {
    return TRY(read_encoding(in, column.encoding)) || TRY(read_extra(in, column)) ||
           TRY(skip_attribute(in));
  }
  return true;
}

}  // namespace

Result<bool> read_encoding(TokenReader& in, Encoding& encoding) {
  const bool is_collation = in.accept("COLLATE");
  if (!is_collation && !in.accept("CHARSET") && !in.accept_all({"CHARACTER", "SET"}) &&
      !in.accept_all({"CHAR", "SET"}))
    return false;
  in.accept("=");
  const std::string given = in.peek().is_name() ? in.take().text : TRY(in.string());
  const std::string name = with_current_name(lower_case(given));
  (is_collation ? encoding.collation : encoding.charset) = name == "default" ? "" : name;
  return true;
}

Result<Reference> read_parent(TokenReader& in) {
  Reference reference;
  if (read_reference(in, "", reference)) return reference;
  return in.error("the foreign key is malformed");
}

Result<void> read_check(TokenReader& in, TableDefinition& table) {
  TRY(in.skip_group());
  if (!in.accept("ENFORCED")) in.accept_all({"NOT", "ENFORCED"});
  if (!std::ranges::contains(table.extras, extra::checks)) table.extras.emplace_back(extra::checks);
  return {};
}

Result<ColumnDefinition> read_column(TokenReader& in, TableDefinition& table) {
  ColumnDefinition column{.name = TRY(in.name("a column's name"))};
  if (in.accept("SERIAL")) {
    column.type = "bigint unsigned";
    make_serial(column, table);
  } else {
    TRY(read_type(in, column));
  }
  while (TRY(read_attribute(in, column, table))) {
  }
  // What a bare TIMESTAMP gets depends on explicit_defaults_for_timestamp.
  if (column.type.starts_with("timestamp") && column.initial.sort == Default::none)
    column.initial = {Default::unknown};
  return column;
}

void settle(ColumnDefinition& column, const Encoding& of_table) {
  Encoding& encoding = column.encoding;
  const bool is_binary = encoding.collation == "_bin";
  if (is_binary) encoding.collation.clear();
  encoding = encoding.within(of_table);
  if (is_binary) encoding.collation = encoding.charset + "_bin";
  if (encoding.charset != "binary" || column.type.contains('\'')) return;
  for (const auto& [text, bytes] : {std::pair{"char", "binary"}, {"text", "blob"}})
    if (const std::size_t at = column.type.find(text); at != std::string::npos)
      column.type.replace(at, 4, bytes);
}

}  // namespace rowferry::mysql::ddl
