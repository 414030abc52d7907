#include "mapping/record_fit.h"

#include "dialects/types.h"
#include "model/value_text.h"

namespace rowferry {
namespace {

// Wide enough for whatever is given, so that the column's fit can say what is wrong with it.
Type type_to_read(const Type& stored) {
  const Kind kind = stored.kind;
  if (has_letters(kind)) return {.kind = Kind::text, .variety = stored.variety};
  if (kind == Kind::geometry) return {.kind = Kind::bytes};
  if (kind != Kind::decimal && kind != Kind::bits && kind != Kind::unsigned64) return stored;
  return {.kind = Kind::decimal, .variety = stored.variety, .holds_exponent = true};
}

}  // namespace

Result<RecordFit> RecordFit::of(Table table, const Dialect& dialect, bool is_changelog,
                                std::string from_table) {
  const bool has_few_types =
      natural_type(dialect, {Kind::boolean}, false).type.kind != Kind::boolean;
  RecordFit fit;
  std::vector<records::Field> fields;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    const Type& type = fit.read_as_.emplace_back(type_to_read(column.type));
    const std::optional<ColumnFit> checks =
        ColumnFit::between({.type = type}, column, dialect, ColumnRole::of(table, i));
    if (!checks || column.type.variety == Variety::counter) {
      return fail(Fault::usage, "{}.{} is a {}, which cannot be set to a value", table.name.text(),
                  column.name, column.native_type);
    }
    fit.columns_.push_back(*checks);
    fields.push_back({column.name, type, has_few_types});
  }
  fit.parser_ = records::Parser::make(std::move(fields), is_changelog);
  fit.events_ =
      std::make_unique<events::Reader>(table, std::move(from_table), !dialect.is_partitioned);
  fit.is_changelog_ = is_changelog;
  fit.table_ = std::move(table);
  fit.dialect_ = &dialect;
  return fit;
}

Result<void> RecordFit::add_cells(const records::Record& record, Op op, Batch& out) const {
  const std::size_t start = out.encoded().size();
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Cell cell = record.cells[i];
    const Column& column = table_.columns[i];
    if (op == Op::remove && !table_.is_in_key(i)) {
      out.add_absent();
      continue;
    }
    if (cell.is_null() && !column.nullable)
      return fail(Fault::bad_value, "field {}: it is missing or null, which {} may not be",
                  column.name, table_.is_in_key(i) ? "a part of the key" : "this column");
    Misfit misfit = columns_[i].convert(cell, out);
    bytes += cell.encoded().size();
    if (bytes > dialect_->max_row_bytes) misfit = row_too_large;
    if (!misfit.empty())
      return fail(Fault::bad_value, "field {}: {} {} (the target's type is {})", column.name,
                  show_value(read_as_[i], cell), misfit, column.native_type);
  }
  if (dialect_->row_bytes(table_, out.encoded().substr(start)) > dialect_->max_row_bytes)
    return fail(Fault::bad_value, "the row is larger than the target takes at once");
  return {};
}

Result<void> RecordFit::add_record(const records::Record& record, Op op, Batch& out) const {
  out.begin_row(op);
  Result<void> added = add_cells(record, op, out);
  added ? void(out.end_row()) : out.abandon_row();
  return added;
}

Result<void> RecordFit::add_event(const std::vector<events::Reader::Record>& records, Batch& out) {
  Batch rows;
  for (const auto& [removes, needs_key, json] : records) {
    if (needs_key && !is_changelog_)
      return fail(Fault::bad_value, "the event is not an insert").hint("use --mode upsert");
    TRY(add_record(*TRY(parser_->parse(json)), removes ? Op::remove : Op::insert, rows));
  }
  for (const Row row : rows) out.add_row(row.op(), row.cells());
  return {};
}

Result<bool> RecordFit::add(std::string_view json, Batch& out) {
  const Result<const records::Record*> record = parser_->parse(json);
  if (record && (*record)->is_checkpoint) return false;
  if (record) return add_record(**record, (*record)->op, out).transform([] { return true; });
  const std::optional<std::vector<events::Reader::Record>> event = TRY(events_->read(json));
  if (!event) return Failure(record.error());
  return add_event(*event, out).transform([] { return true; });
}

}  // namespace rowferry
