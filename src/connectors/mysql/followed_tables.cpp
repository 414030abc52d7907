#include "connectors/mysql/followed_tables.h"

#include "connectors/mysql/cascades.h"
#include "connectors/mysql/catalog.h"

namespace rowferry::mysql {

Result<FollowedTables> FollowedTables::of(Server& server,
                                          const std::vector<Subscription>& subscriptions,
                                          const std::optional<Newcomers>& newcomers) {
  FollowedTables followed(server.folds_names());
  CascadeFinder cascades(server);
  for (const Subscription& subscription : subscriptions)
    TRY(followed.subscribe(server, subscription));
  for (const auto& [table, from] : subscriptions) {
    for (const ForeignKey& key : TRY(cascades.leading_to(table))) {
      FollowedTable& parent = followed.add(key.parent);
      const Table* const definition = TRY(cascades.definition(key.parent));
      if (definition != nullptr && !parent.is_defined()) TRY(parent.define(server, *definition));
      parent.watch(key, table.name, followed.subscribed_from_.at(table.id));
    }
  }
  if (newcomers) {
    followed.selection_ = newcomers->selection;
    followed.listed_after_ = TRY(LogPosition::decode(newcomers->after)).at;
  }
  return followed;
}

Result<void> FollowedTables::subscribe(Server& server, const Subscription& subscription) {
  const LogPosition from = TRY(LogPosition::decode(subscription.from));
  if (subscribed_from_.empty()) start_ = from;
  start_ = {std::min(start_.at, from.at), std::min(start_.read_from(), from.read_from())};
  subscribed_from_[subscription.table.id] = from.at;
  FollowedTable& table = add(subscription.table.name);
  table.subscribe(from.at);
  return table.define(server, subscription.table);
}

std::string FollowedTables::folded(std::string_view name) const {
  return folds_names_ ? lower_case(name) : std::string(name);
}

FollowedTable& FollowedTables::add(const TableName& name) {
  return tables_.try_emplace(folded(name.schema) + '\0' + folded(name.name), name).first->second;
}

FollowedTable* FollowedTables::find(std::string_view database, std::string_view table) {
  const auto found = tables_.find(folded(database) + '\0' + folded(table));
  return found == tables_.end() ? nullptr : &found->second;
}

const FollowedTable* FollowedTables::any_in(std::string_view database, const Place& place) const {
  const std::string prefix = folded(database) + '\0';
  for (auto at = tables_.lower_bound(prefix); at != tables_.end() && at->first.starts_with(prefix);
       ++at)
    if (place > at->second.matters_after()) return &at->second;
  return nullptr;
}

Result<void> FollowedTables::check_change(const FollowedTable& table, const Place& place) const {
  const std::optional<Place>& from = table.subscribed_from();
  if (from && place > *from) {
    return fail(Fault::unsafe,
                "a statement changes the table {}, and rowferry does not follow "
                "schema changes",
                table.name().text())
        .hint(
            "copy it again with --recopy {0}, or if it is gone, leave it out with "
            "--exclude-tables {0}",
            table.name().text());
  }
  // Its keys, as they are today, may not be those that were in force before this.
  if (const TableName* const child = table.cascades_into(place)) {
    return fail(Fault::unsafe, "a statement changes {}, whose changes cascade into {}",
                table.name().text(), child->text())
        .hint("copy that again with --recopy {}", child->text());
  }
  return {};
}

Result<void> FollowedTables::check(const Statement& statement, std::string_view default_database,
                                   const Place& place) {
  for (const TableName& name : statement.changed)
    if (const FollowedTable* const table = find(name.schema, name.name))
      TRY(check_change(*table, place));
  for (const TableName& name : statement.created) {
    const FollowedTable* const table = find(name.schema, name.name);
    const auto is_chosen = [&](const TableName& spelled) {
      return may_choose_from(selection_, spelled.schema) && selection_.chooses(spelled);
    };
    const bool chosen = is_chosen(name) || is_chosen({folded(name.schema), folded(name.name)});
    if (chosen && place > listed_after_ && (table == nullptr || !table->subscribed_from())) {
      return fail(Fault::unsafe, "a statement makes the new table {}", name.text())
          .hint("run the same command again, which will copy it");
    }
  }
  if (statement.effect == Statement::Effect::drops_database) {
    if (const FollowedTable* const table = any_in(statement.name, place))
      return fail(Fault::unsafe, "a statement drops the database of {}", table->name().text());
  }
  if (statement.effect != Statement::Effect::unknown) return {};
  // Through a trigger, a view or a function, a write may reach tables that it does not name.
  std::set<std::string> databases = statement.qualifiers;
  databases.emplace(default_database);
  for (const std::string& database : databases) {
    if (any_in(database, place) == nullptr) continue;
    return fail(Fault::unsafe, "a write in the database {} is logged as a statement, not as rows",
                database)
        .hint(
            "make every connection use binlog_format=ROW, and copy the tables that it changed "
            "again with --recopy '{}.*'",
            database);
  }
  return {};
}

}  // namespace rowferry::mysql
