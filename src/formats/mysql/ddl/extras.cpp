#include "formats/mysql/ddl/extras.h"

#include "formats/mysql/ddl/expression.h"
#include "formats/token_reader.h"

namespace rowferry::mysql::ddl {
namespace {

class ExtrasReader {
 public:
  ExtrasReader(const TableName& table, std::string_view definition)
      : table_(table), in_(definition, {.mariadb = true}), extras_{table.text()} {}

  Result<TableExtras> read() {
    while (!in_.at_end() && !in_.peek().is("(")) in_.take();
    TRY(in_.list([&] { return in_.peek().sort == Token::Sort::quoted_name ? column() : other(); }));
    while (!in_.at_end() && !in_.peek().is("PARTITION")) {
      if (in_.accept_all({"COMMENT", "="})) {
        extras_.comment = TRY(in_.string());
      } else if (in_.accept_all({"AUTO_INCREMENT", "="})) {
        const auto next = parse_number<std::uint64_t>(in_.take().text);
        for (ColumnExtras& each : extras_.columns)
          if (each.next_id) each.next_id = next;
      } else {
        in_.take();
      }
    }
    return std::move(extras_);
  }

 private:
  std::string listed(const std::string& name) const { return table_.text() + "." + name; }

  // Up to the next of a column's attributes.
  Result<Formula> formula() {
    const std::size_t start = in_.peek().start;
    do {
      TRY(in_.skip_one());
    } while (!in_.at_item_end() &&
             !in_.sees_any({"ON", "COMMENT", "CHECK", "NOT", "NULL", "INVISIBLE", "VIRTUAL",
                            "STORED", "SRID", "STORAGE", "COLUMN_FORMAT", "WITHOUT"}));
    std::string_view text = in_.text().substr(start, in_.peek().start - start);
    text = text.substr(0, std::min(text.rfind(" /*!"), text.find_last_not_of(" \n") + 1));
    // The server shows a character of four bytes as a question mark.
    if (text.contains('?')) return Formula();
    return Formula{std::string(text), parse_expression(text)};
  }

  Result<void> column() {
    ColumnExtras column{.name = in_.take().text};
    column.listed_as = listed(column.name);
    while (!in_.at_item_end()) {
      if (in_.accept("AUTO_INCREMENT")) {
        column.next_id = 1;
      } else if (in_.accept("DEFAULT")) {
        if (!in_.accept("NULL")) column.initial = TRY(formula());
      } else if (in_.accept_all({"ON", "UPDATE"})) {
        column.on_update = TRY(formula());
      } else if (in_.accept("AS") && in_.peek().is("(")) {
        column.generated = TRY(formula());
      } else if (in_.accept("COMMENT")) {
        column.comment = TRY(in_.string());
      } else if (in_.accept("CHECK")) {
        extras_.checks.push_back({column.name, column.listed_as, TRY(formula())});
      } else {
        TRY(in_.skip_one());
      }
    }
    extras_.columns.push_back(std::move(column));
    return {};
  }

  Result<std::vector<std::string>> names() {
    std::vector<std::string> all;
    TRY(in_.list([&]() -> Result<void> {
      all.push_back(TRY(in_.name("a column")));
      return {};
    }));
    return all;
  }

  Result<void> foreign_key(const std::string& name) {
    ForeignKey key{name, listed(name), TRY(names())};
    TRY(in_.expect("REFERENCES"));
    key.parent = in_.take_table_name(table_.schema).value_or(TableName());
    key.parent_columns = TRY(names());
    while (in_.sees_any({"ON", "DELETE", "UPDATE", "CASCADE", "RESTRICT", "SET", "NULL", "NO",
                         "ACTION", "DEFAULT"}))
      key.actions += " " + upper_case(in_.take().text);
    extras_.foreign_keys.push_back(std::move(key));
    return {};
  }

  Result<void> other() {
    if (in_.accept("CONSTRAINT")) {
      const std::string name = TRY(in_.name("a constraint's name"));
      if (in_.accept_all({"FOREIGN", "KEY"})) TRY(foreign_key(name));
      if (in_.accept("CHECK")) {
        Formula condition = TRY(formula());
        if (!in_.accept_all({"NOT", "ENFORCED"}))
          extras_.checks.push_back({name, listed(name), std::move(condition)});
      }
    }
    return in_.skip_item();
  }

  const TableName& table_;
  TokenReader in_;
  TableExtras extras_;
};

}  // namespace

Result<TableExtras> read_extras(const TableName& table, std::string_view definition) {
  return ExtrasReader(table, definition).read();
}

}  // namespace rowferry::mysql::ddl
