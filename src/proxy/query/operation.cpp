#include "proxy/query/operation.h"

#include <set>

#include "formats/cql/ordered.h"

namespace rowferry::proxy {
namespace {

using bigtable::Edit;
using Action = cql::Assignment::Action;

void discard_from_list(const Type& type, const bigtable::Slot& slot, std::string_view unwanted,
                       Edit removal, std::vector<Edit>& edits) {
  std::set<std::string> orders;
  for (const ValueView part : cql::known_parts(type, unwanted))
    orders.insert(cql::ordered(type.elements[0], part));
  for (std::size_t i = 0; const ValueView part : cql::known_parts(type, slot.value)) {
    removal.key = slot.elements[i++].key;
    if (orders.contains(cql::ordered(type.elements[0], part))) edits.push_back(removal);
  }
}

}  // namespace

Operation Operation::set(std::size_t column, Expression value) {
  Operation made;
  made.column_ = column;
  made.value_ = std::move(value);
  return made;
}

Result<void> Operation::bind_whole(Binder& binder, const cql::Assignment& assignment) {
  const Column& column = binder.table().table.columns[column_];
  const Action action = assignment.action;
  Type type = column.type;
  if (action == Action::remove) {
    sort_ = Sort::remove;
    return {};
  }
  if (type.variety == Variety::counter) {
    if (action != Action::add && action != Action::subtract)
      return invalid("Cannot set the value of counter column {}; it can only be added to",
                     column.name);
    sort_ = action == Action::add ? Sort::count_up : Sort::count_down;
  } else if (action != Action::set) {
    if (!cql::is_collection(type.kind) || !type.by_element ||
        (action == Action::prepend && type.kind != Kind::list))
      return invalid("Invalid operation for column {} of type {}", column.name,
                     cql::spell_type(type));
    sort_ = action == Action::add       ? Sort::add
            : action == Action::prepend ? Sort::prepend
            : type.kind == Kind::list   ? Sort::discard_values
                                        : Sort::discard_keys;
    if (sort_ == Sort::discard_keys) type = nested_type(Kind::set, {type.elements[0]});
  }
  value_ = TRY(binder.value(assignment.value, {column.name, &type}));
  return {};
}

Result<void> Operation::bind_part(Binder& binder, const cql::Assignment& assignment) {
  const Column& column = binder.table().table.columns[column_];
  const Type& type = column.type;
  const cql::Term& target = assignment.target;
  const bool is_field = target.sort == cql::Term::Sort::field;
  const bool removes = assignment.action == Action::remove;
  if (!type.by_element || is_field != (type.kind == Kind::record) ||
      (!removes && (assignment.action != Action::set || type.kind == Kind::set)))
    return invalid("Invalid operation on a part of column {} of type {}", column.name,
                   cql::spell_type(type));
  sort_ = type.kind == Kind::list ? Sort::put_at_index : Sort::put;
  Receiver receiver{"value(" + column.name + ")", &type.elements.back()};
  if (is_field) {
    const auto field =
        std::size_t(std::ranges::find(type.labels, target.text) - type.labels.begin());
    if (field == type.labels.size())
      return fail(not_in_schema, "{} has no field named {}", column.name, target.text);
    key_ = Expression::constant({}, bigtable::field_key(field));
    receiver = {column.name + "." + target.text, &type.elements[field]};
  } else {
    const Type key = type.kind == Kind::list ? type_named("int") : type.elements[0];
    key_ = TRY(binder.value(target.parts[1], {key_receiver_name(type, column.name), &key}));
  }
  if (!removes) value_ = TRY(binder.value(assignment.value, receiver));
  return {};
}

Result<Operation> Operation::of(Binder& binder, const cql::Assignment& assignment) {
  const cql::Term& target = assignment.target;
  const bool is_part =
      target.sort == cql::Term::Sort::element || target.sort == cql::Term::Sort::field;
  Operation made;
  made.column_ = TRY(binder.column(is_part ? target.parts[0] : target));
  if (made.column_ < binder.table().key_size())
    return invalid("PRIMARY KEY part {} cannot be changed",
                   binder.table().table.columns[made.column_].name);
  TRY(is_part ? made.bind_part(binder, assignment) : made.bind_whole(binder, assignment));
  return made;
}

Result<void> Operation::add_part_edit(const Context& context, Value value, Edit edit,
                                      std::vector<Edit>& edits) const {
  const Value key = TRY(key_.evaluate(context));
  if (!key) return invalid("Invalid null value for an element's key or index");
  edit.key = *key;
  edit.value = std::move(value);
  if (sort_ == Sort::put_at_index) {
    const std::int64_t index = cql::integer_of(*key);
    const std::int64_t size =
        context.row == nullptr ? 0 : std::ssize(context.row->slots[column_].elements);
    if (index < 0 || index >= size)
      return invalid("List index {} out of bound, list has size {}", index, size);
    edit.key = context.row->slots[column_].elements[std::size_t(index)].key;
  }
  edits.push_back(std::move(edit));
  return {};
}

Result<void> Operation::add_edits(const TableSchema& table, const Context& context,
                                  bigtable::Lifetime time, std::vector<Edit>& edits) const {
  // Cassandra checks an index even if there is nothing to put there.
  if (value_.is_unset(context)) {
    std::vector<Edit> unused;
    return sort_ == Sort::put_at_index ? add_part_edit(context, {}, {}, unused) : Result<void>();
  }
  const Type& type = table.type(column_);
  Value value = TRY(value_.evaluate(context));
  Edit edit{column_, Edit::Action::put, "", std::nullopt, time};
  if (sort_ == Sort::put || sort_ == Sort::put_at_index)
    return add_part_edit(context, std::move(value), std::move(edit), edits);
  if (sort_ == Sort::assign) {
    bigtable::assign(column_, type, std::move(value), time, edits);
  } else if (sort_ == Sort::remove) {
    edit.action = type.by_element ? Edit::Action::clear : Edit::Action::set;
    edits.push_back(std::move(edit));
  } else if (sort_ == Sort::count_up || sort_ == Sort::count_down) {
    if (!value || value->empty()) return invalid("Invalid null value for counter increment");
    const std::int64_t amount = cql::integer_of(*value);
    if (sort_ == Sort::count_down && amount == std::numeric_limits<std::int64_t>::min())
      return invalid("The negation of {} overflows supported counter precision", amount);
    edits.push_back({column_, Edit::Action::add, "",
                     cql::integer_value(sort_ == Sort::count_up ? amount : -amount), time});
  } else if (!value) {
    return {};
  } else if (sort_ == Sort::add) {
    bigtable::add_elements(column_, type, *value, time, edits);
  } else if (sort_ == Sort::prepend) {
    edits.push_back({column_, Edit::Action::prepend, "", std::move(value), time});
  } else if (sort_ == Sort::discard_keys) {
    for (const ValueView key : cql::known_parts(value_.type, *value))
      edits.emplace_back(edit).key = key.value_or("");
  } else if (context.row != nullptr) {
    discard_from_list(type, context.row->slots[column_], *value, std::move(edit), edits);
  }
  return {};
}

}  // namespace rowferry::proxy
