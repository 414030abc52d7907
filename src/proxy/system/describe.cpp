#include "proxy/system/describe.h"

#include "dialects/cassandra.h"
#include "formats/cql/syntax/reader.h"
#include "proxy/system/keyspaces.h"
#include "proxy/system/options.h"
#include "proxy/system/ring.h"

namespace rowferry::proxy {
namespace {

using bigtable::Keyspace;
using cql::spell_name;
using Subject = cql::Describe::Subject;

std::string qualified(const TableName& name) {
  return spell_name(name.schema) + "." + spell_name(name.name);
}

std::string keyspace_statement(const std::string& name, const Keyspace& keyspace) {
  Settings settings = replication_of(keyspace.entry);
  const std::string strategy = settings.extract("class").mapped();
  return fmt::format(
      "CREATE KEYSPACE {} WITH replication = {{'class': {}{}}}  AND durable_writes = {};",
      spell_name(name), quoted(strategy.substr(strategy.rfind('.') + 1), '\''),
      joined(settings, "",
             [](const auto& each) {
               return fmt::format(", {}: {}", quoted(each.first, '\''), quoted(each.second, '\''));
             }),
      has_durable_writes(keyspace.entry));
}

std::string type_statement(const TableName& name, const Keyspace& keyspace) {
  const std::vector<std::string>& names = keyspace.entry.types.at(name.name).field_names;
  std::vector<std::string> fields = field_types_of(keyspace.entry, name.name);
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i].insert(0, spell_name(names[i]) + " ");
  return fmt::format("CREATE TYPE {} (\n    {}\n);", qualified(name), joined(fields, ",\n    "));
}

std::string table_statement(const TableSchema& table) {
  std::vector<std::string> lines;
  std::vector<std::string> partition;
  std::vector<std::string> order;
  std::string clustering;
  // Unlike in SELECT *, the columns that are one cell come before the others.
  std::vector<Column> columns = table.table.columns;
  std::ranges::stable_sort(
      std::views::drop(columns, table.key_size()), {},
      [](const Column& column) { return std::pair(!column.is_static, column.type.by_element); });
  for (std::size_t i = 0; const Column& column : columns) {
    const std::string name = spell_name(column.name);
    lines.push_back(fmt::format("{} {}{}", name, cql::spell_type(column.type),
                                column.is_static ? " static" : ""));
    if (i < table.partition_size()) {
      partition.push_back(name);
    } else if (i < table.key_size()) {
      clustering += ", " + name;
      order.push_back(name + (table.descends(i) ? " DESC" : " ASC"));
    }
    ++i;
  }
  if (table.key_size() == 1) {
    lines[0] += " PRIMARY KEY";
  } else {
    lines.push_back(fmt::format(
        "PRIMARY KEY ({}{})",
        partition.size() == 1 ? partition[0] : "(" + joined(partition, ", ") + ")", clustering));
  }
  std::vector<std::string> options;
  if (!order.empty()) options.push_back("CLUSTERING ORDER BY (" + joined(order, ", ") + ")");
  if (table.is_compatible()) options.emplace_back("layout = 'compatible'");
  if (table.entry.has_big_endian_keys) options.emplace_back("int_row_key_encoding = 'big_endian'");
  for (const bigtable::TableOption& option : bigtable::table_options())
    options.push_back(fmt::format("{} = {}", option.name, option_text(table, option)));
  return fmt::format("CREATE TABLE {} (\n    {}\n) WITH {};", qualified(table.table.name),
                     joined(lines, ",\n    "), joined(options, "\n    AND "));
}

class Describer {
 public:
  Describer(const bigtable::Schema& schema, const cql::Describe& wanted,
            const std::string& keyspace)
      : schema_(schema), wanted_(wanted), used_(keyspace), name_(wanted.name) {}

  Result<Listing> run() {
    const Subject subject = wanted_.subject;
    if (subject == Subject::cluster) {
      set_columns({"cluster", "partitioner", "snitch"});
      add({std::string(cluster_name), std::string(partitioner_name), "SimpleSnitch"});
      return std::move(listing_);
    }
    only_names_ = subject == Subject::keyspaces || subject == Subject::tables ||
                  subject == Subject::types || subject == Subject::functions;
    set_columns({"keyspace_name", "type", "name", "create_statement"});
    if (only_names_) listing_.columns.pop_back();
    if (only_names_ || subject == Subject::schema) {
      add_all();
    } else {
      TRY(add_named());
    }
    return std::move(listing_);
  }

 private:
  void set_columns(std::initializer_list<const char*> names) {
    for (const char* const name : names)
      listing_.columns.push_back({{"system", "describe"}, name, type_named("text")});
  }

  void add(const std::vector<std::string>& values) {
    for (std::size_t i = 0; i < listing_.columns.size(); ++i)
      put_value(listing_.page.rows, values[i]);
    ++listing_.page.count;
  }

  void add_table(const TableSchema& table) {
    const TableName& name = table.table.name;
    add({spell_name(name.schema), "table", spell_name(name.name),
         only_names_ ? "" : table_statement(table)});
  }

  void add_type(const TableName& name, const Keyspace& keyspace) {
    add({spell_name(name.schema), "type", spell_name(name.name), type_statement(name, keyspace)});
  }

  void add_keyspace(const std::string& name, const Keyspace& keyspace) {
    const Subject subject = wanted_.subject;
    const bool is_whole = !only_names_ && !wanted_.is_only;
    if (!only_names_ || subject == Subject::keyspaces)
      add({spell_name(name), "keyspace", spell_name(name), keyspace_statement(name, keyspace)});
    // Each type comes after those that it uses.
    Table all_types;
    for (const auto& [type_name, type] : keyspace.entry.types)
      all_types.columns.push_back(
          {.type = cql::parse_type(quoted(type_name, '"'), keyspace.entry.types).value_or(Type())});
    for (const Type* const type : cassandra::user_types_of(all_types))
      if (is_whole || subject == Subject::types) add_type({name, type->name}, keyspace);
    for (const auto& [table_name, table] : keyspace.tables)
      if (is_whole || subject == Subject::tables) add_table(*table);
  }

  void add_all() {
    auto keyspaces = schema_.keyspaces;
    if (only_names_ || wanted_.is_full)
      keyspaces.insert(system_schema().keyspaces.begin(), system_schema().keyspaces.end());
    const bool is_of_all = used_.empty() || !only_names_ || wanted_.subject == Subject::keyspaces;
    for (const auto& [name, keyspace] : keyspaces)
      if (is_of_all || name == used_) add_keyspace(name, *keyspace);
  }

  Result<void> add_named() {
    const Subject subject = wanted_.subject;
    const bool is_keyspace =
        subject == Subject::keyspace || (subject == Subject::any && name_.schema.empty() &&
                                         find_keyspace(schema_, name_.name) != nullptr);
    if (is_keyspace) name_.schema = name_.name;
    if (name_.schema.empty()) name_.schema = used_;
    const Keyspace* const keyspace = find_keyspace(schema_, name_.schema);
    if (keyspace == nullptr) return no_keyspace(name_.schema);
    const TableRef table = subject == Subject::type ? nullptr : keyspace->find_table(name_.name);
    if (is_keyspace) {
      add_keyspace(name_.schema, *keyspace);
    } else if (table) {
      add_table(*table);
    } else if (subject != Subject::table && keyspace->entry.types.contains(name_.name)) {
      add_type(name_, *keyspace);
    } else {
      return invalid("'{}' not found in keyspace '{}'", name_.name, name_.schema);
    }
    return {};
  }

  const bigtable::Schema& schema_;
  const cql::Describe& wanted_;
  const std::string& used_;
  TableName name_;
  bool only_names_ = false;
  Listing listing_;
};

}  // namespace

Result<Listing> describe(const bigtable::Schema& schema, const cql::Describe& wanted,
                         const std::string& keyspace) {
  return Describer(schema, wanted, keyspace).run();
}

}  // namespace rowferry::proxy
