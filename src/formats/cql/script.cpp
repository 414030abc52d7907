#include "formats/cql/script.h"

#include <set>

#include "formats/cql/types.h"
#include "formats/token_reader.h"

namespace rowferry::cql {
namespace {

using Names = std::vector<std::string>;

struct Field {
  std::string type;  // As system_schema spells it.
  Token at;
  bool is_static = false;
};

struct IndexDefinition {
  std::string name;
  std::string column;
  std::string native;
};

struct TableDefinition {
  Token at;
  std::map<std::string, Field> columns;
  Names key;
  std::size_t partition_parts = 0;
  std::set<std::string> descending;
  std::map<std::string, std::string> options;
  std::vector<IndexDefinition> indexes;
};

class Script {
 public:
  explicit Script(std::string_view text)
      : in_(text, {.ansi_quotes = true, .no_backslash_escapes = true, .cql = true}, ";") {}

  Result<Catalog> read() {
    TRY(in_.statements([&] { return statement(); }));
    for (const auto& [name, definition] : tables_)
      catalog_.entries.push_back({TRY(to_table(name, definition))});
    return std::move(catalog_);
  }

 private:
  Result<void> skip() {
    in_.skip_statement();
    return {};
  }

  // One without quotes is in lower case.
  Result<std::string> name(std::string_view what = "a name") {
    const bool is_bare = in_.peek().sort == Token::Sort::word;
    return in_.name(what).transform(
        [&](const std::string& given) { return is_bare ? lower_case(given) : given; });
  }

  Result<TableName> full_name() {
    if (!in_.accept_all({"IF", "NOT", "EXISTS"})) in_.accept_all({"IF", "EXISTS"});
    std::string first = TRY(name());
    if (!in_.accept(".")) return TableName{keyspace_, std::move(first)};
    return TableName{std::move(first), TRY(name())};
  }

  Result<TableDefinition*> existing_table() {
    const Token start = in_.peek();
    const TableName given = TRY(full_name());
    if (const auto found = tables_.find(given); found != tables_.end()) return &found->second;
    return in_.error(start, fmt::format("the file has not created a table {}", given.text()));
  }

  // As it is written, up to one of `ends` that no bracket encloses.
  std::string raw_until(TokenReader::Words ends) {
    const std::size_t start = in_.peek().start;
    std::size_t end = start;
    for (int depth = 0; !in_.at_statement_end() && (depth > 0 || !in_.sees_any(ends));
         end = in_.take().end)
      depth += int{in_.sees_any({"(", "{", "["})} - int{in_.sees_any({")", "}", "]"})};
    std::string raw(in_.text().substr(start, end - start));
    std::erase(raw, '\r');
    return raw;
  }

  Result<std::string> type() {
    std::string text;
    for (int depth = 0;;) {
      if (in_.peek().sort == Token::Sort::string) {
        text += quoted(in_.take().text, '\'');
      } else {
        std::string part = TRY(name("a type"));
        if (in_.accept(".")) part = TRY(name("a type"));
        const bool is_plain =
            part.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
        text += is_plain ? (part == "varchar" ? "text" : part) : quoted(part, '"');
      }
      if (in_.accept("<")) {
        text += '<';
        ++depth;
        continue;
      }
      for (; depth > 0 && in_.accept(">"); --depth) text += '>';
      if (depth == 0) return text;
      if (!in_.accept(",")) return in_.expected("',' or '>'");
      text += ", ";
    }
  }

  Result<void> statement() {
    if (in_.accept("CREATE")) return create();
    if (in_.accept_all({"ALTER", "TABLE"})) return alter_table();
    if (in_.accept_all({"ALTER", "TYPE"})) return alter_type();
    if (in_.accept_all({"DROP", "TABLE"}))
      return full_name().transform([&](const TableName& given) { tables_.erase(given); });
    if (in_.accept("USE"))
      return name().transform([&](const std::string& given) { keyspace_ = given; });
    if (in_.accept_all({"DROP", "KEYSPACE"})) {
      const std::string keyspace = TRY(full_name()).name;
      std::erase_if(tables_, [&](const auto& entry) { return entry.first.schema == keyspace; });
      return {};
    }
    if (in_.accept_all({"DROP", "INDEX"})) {
      const TableName index = TRY(full_name());
      for (auto& [table, definition] : tables_)
        std::erase_if(definition.indexes,
                      [&](auto& each) { return TableName{table.schema, each.name} == index; });
      return {};
    }
    if (in_.sees_any({"ALTER", "DROP", "INSERT", "UPDATE", "DELETE", "SELECT", "TRUNCATE", "BEGIN",
                      "APPLY", "GRANT", "REVOKE", "CONSISTENCY", "COPY"}))
      return skip();
    return in_.expected("a statement, such as CREATE TABLE");
  }

  Result<void> create() {
    in_.accept_all({"OR", "REPLACE"});
    if (in_.accept_any({"TABLE", "COLUMNFAMILY"})) return create_table();
    if (in_.accept("TYPE")) return create_type();
    if (in_.accept("INDEX") || in_.accept_all({"CUSTOM", "INDEX"})) return create_index();
    if (in_.sees_any({"KEYSPACE", "SCHEMA", "ROLE", "USER"})) return skip();
    in_.accept("MATERIALIZED");
    for (const auto& [word, sort] : {std::pair{"VIEW", "materialized views"},
                                     {"FUNCTION", "functions"},
                                     {"AGGREGATE", "aggregates"},
                                     {"TRIGGER", "triggers"}}) {
      if (!in_.accept(word)) continue;
      catalog_.left_behind[sort].push_back(TRY(full_name()).text());
      return skip();
    }
    return in_.expected("TABLE, TYPE, INDEX or another kind of object");
  }

  Result<void> add_field(UserType& record) {
    record.field_names.push_back(TRY(name("a field's name")));
    record.field_types.push_back(TRY(type()));
    return {};
  }

  Result<void> create_type() {
    const TableName given = TRY(full_name());
    UserType& record = types_[given.schema][given.name] = {};
    return in_.list([&] { return in_.peek().is(")") ? Result<void>() : add_field(record); });
  }

  Result<void> alter_type() {
    const TableName given = TRY(full_name());
    TRY(in_.expect("ADD"));
    return add_field(types_[given.schema][given.name]);
  }

  Result<void> add_column(const TableName& table, TableDefinition& definition) {
    const Token start = in_.peek();
    const std::string column = TRY(name("a column's name"));
    if (definition.columns.contains(column))
      return in_.error(start, fmt::format("there is already a column '{}'", column));
    Field& field = definition.columns[column] = {.at = in_.peek()};
    field.type = TRY(type());
    field.is_static = in_.accept("STATIC");
    for (const auto& [word, sort] : {std::pair{"MASKED", "masks"}, {"DEFAULT", "defaults"}}) {
      if (!in_.accept(word)) continue;
      raw_until({",", ")", "PRIMARY"});
      catalog_.left_behind[sort].push_back(table.text() + "." + column);
    }
    if (!in_.accept_all({"PRIMARY", "KEY"})) return {};
    definition.key = {column};
    definition.partition_parts = 1;
    return {};
  }

  Result<void> read_key(TableDefinition& definition) {
    const auto add_part = [&] {
      return name("a column's name").transform([&](const auto& part) {
        definition.key.push_back(part);
      });
    };
    return in_.list([&]() -> Result<void> {
      const bool is_first = definition.key.empty();
      TRY(is_first && in_.peek().is("(") ? in_.list(add_part) : add_part());
      if (is_first) definition.partition_parts = definition.key.size();
      return {};
    });
  }

  Result<void> read_options(TableDefinition& definition) {
    do {
      if (in_.accept_all({"CLUSTERING", "ORDER", "BY"})) {
        TRY(in_.list([&]() -> Result<void> {
          const std::string column = TRY(name("a column's name"));
          if (in_.accept("DESC")) definition.descending.insert(column);
          in_.accept("ASC");
          return {};
        }));
      } else if (!in_.accept_all({"COMPACT", "STORAGE"})) {
        const std::string option = TRY(name("an option"));
        TRY(in_.expect("="));
        definition.options[option] = raw_until({"AND", "CREATE"});
      }
    } while (in_.accept("AND"));
    return {};
  }

  Result<void> create_table() {
    const Token start = in_.peek();
    const TableName table = TRY(full_name());
    if (tables_.contains(table))
      return start.is("IF")
                 ? skip()
                 : in_.error(start, fmt::format("the file has already created {}", table.text()));
    TableDefinition& definition = tables_[table] = {start};
    TRY(in_.list([&]() -> Result<void> {
      if (in_.peek().is(")")) return {};
      return in_.accept_all({"PRIMARY", "KEY"}) ? read_key(definition)
                                                : add_column(table, definition);
    }));
    return in_.accept("WITH") ? read_options(definition) : Result<void>();
  }

  Result<void> alter_table() {
    const TableName table = TRY(peek_name());
    TableDefinition& definition = *TRY(existing_table());
    if (in_.accept("WITH")) return read_options(definition);
    if (in_.accept("ALTER") || in_.accept_all({"DROP", "COMPACT"})) return skip();
    if (!in_.sees_any({"ADD", "DROP"})) return in_.expected("ADD, DROP, ALTER or WITH");
    const bool adds = in_.take().is("ADD");
    const auto change = [&]() -> Result<void> {
      if (adds) return add_column(table, definition);
      definition.columns.erase(TRY(name("a column's name")));
      return {};
    };
    TRY(in_.peek().is("(") ? in_.list(change) : change());
    return in_.peek().is("USING") ? skip() : Result<void>();
  }

  Result<TableName> peek_name() {
    const TokenReader before = in_;
    Result<TableName> found = full_name();
    in_ = before;
    return found;
  }

  Result<void> create_index() {
    in_.accept_all({"IF", "NOT", "EXISTS"});
    IndexDefinition index{in_.peek().is("ON") ? "" : TRY(name("an index's name"))};
    TRY(in_.expect("ON"));
    const TableName table = TRY(peek_name());
    TableDefinition& definition = *TRY(existing_table());
    TRY(in_.expect("("));
    index.column = TRY(name("a column's name"));
    std::string target = quoted(index.column, '"');
    if (in_.accept("(")) {
      const std::string function = std::exchange(index.column, TRY(name("a column's name")));
      target = function + "(" + quoted(index.column, '"') + ")";
      TRY(in_.expect(")"));
    }
    TRY(in_.expect(")"));
    if (index.name.empty()) index.name = table.name + "_" + index.column + "_idx";
    index.native = "(" + target + ")";
    if (in_.accept("USING")) index.native += " USING " + raw_until({"CREATE"});
    definition.indexes.push_back(std::move(index));
    return {};
  }

  // The key's, then the static ones, then the rest.
  Result<Names> column_order(const TableDefinition& definition) const {
    if (definition.key.empty()) return in_.error(definition.at, "the table has no primary key");
    Names order = definition.key;
    for (const std::string& column : order) {
      if (!definition.columns.contains(column) || std::ranges::count(order, column) > 1)
        return in_.error(definition.at, fmt::format("its key cannot have '{}'", column));
    }
    for (const bool is_static : {true, false})
      for (const auto& [column, field] : definition.columns)
        if (field.is_static == is_static && !std::ranges::contains(definition.key, column))
          order.push_back(column);
    return order;
  }

  Result<Table> to_table(const TableName& given, const TableDefinition& definition) {
    Table table{
        .name = given, .traits = definition.options, .partition_parts = definition.partition_parts};
    const auto how_many = [&](const auto& test) {
      return std::size_t(
          std::ranges::count_if(definition.columns, [&](auto& each) { return test(each.second); }));
    };
    const bool has_statics = how_many([](const Field& field) { return field.is_static; }) > 0;
    const bool only_counts = how_many([](const Field& field) { return field.type != "counter"; }) ==
                             definition.key.size();
    for (const std::string& column : TRY(column_order(definition))) {
      const Field& field = definition.columns.at(column);
      std::optional<Type> type = parse_type(field.type, types_[given.schema]);
      if (!type) return in_.error(field.at, fmt::format("there is no type {}", field.type));
      // No server lets counters mix with other columns, so there they are plain numbers.
      if (!only_counts && type->variety == Variety::counter) type->variety = Variety::plain;
      const std::size_t position = table.columns.size();
      const bool in_key = position < definition.key.size();
      if (in_key) table.key.parts.push_back({position, 0, definition.descending.contains(column)});
      table.columns.push_back(
          {.id = std::uint32_t(position + 1),
           .name = column,
           .type = *std::move(type),
           .nullable = !in_key || (has_statics && position >= table.partition_parts),
           .native_type = field.type,
           .is_static = field.is_static});
    }
    for (const auto& [index, column, native] : definition.indexes) {
      const auto found = std::ranges::find(table.columns, column, &Column::name);
      if (found == table.columns.end())
        return in_.error(definition.at,
                         fmt::format("its index {} names no column '{}'", index, column));
      table.indexes.push_back(
          {index, false, {{std::size_t(found - table.columns.begin())}}, native});
    }
    std::ranges::sort(table.indexes, {}, &Index::name);
    return table;
  }

  TokenReader in_;
  std::string keyspace_;
  std::map<std::string, UserTypes> types_;
  std::map<TableName, TableDefinition> tables_;
  Catalog catalog_;
};

}  // namespace

Result<Catalog> read_script(std::string_view script) { return Script(script).read(); }

}  // namespace rowferry::cql
