#include "formats/mysql/result_rows.h"

#include "formats/mysql/packed_integer.h"
#include "model/calendar.h"
#include "model/value_text.h"

namespace rowferry::mysql {
namespace {

using Form = ResultRows::Form;

std::optional<Form> when(bool condition, Form form) {
  return condition ? std::optional(form) : std::nullopt;
}

std::optional<Form> integer_form(const Type& type, FieldType sent) {
  if (sent == FieldType::tiny)
    return when(type.size == 8, type.is_unsigned ? Form::uint8 : Form::int8);
  if (sent == FieldType::small || sent == FieldType::year)
    return when(type.size == 16, type.is_unsigned ? Form::uint16 : Form::int16);
  if (sent == FieldType::medium || sent == FieldType::regular)
    return when(type.size == 24 || type.size == 32, type.is_unsigned ? Form::uint32 : Form::int32);
  return when(sent == FieldType::big && type.size == 64, Form::eight_bytes);
}

std::optional<Form> form_of(const Type& type, FieldType sent) {
  const bool string =
      sent == FieldType::varchar || (sent >= FieldType::vector && sent != FieldType::decimal);
  switch (type.kind) {
    case Kind::time:
    case Kind::period:
    case Kind::list:
    case Kind::set:
    case Kind::map:
    case Kind::tuple:
    case Kind::record:
    case Kind::vector: return std::nullopt;
    case Kind::boolean: return when(sent == FieldType::tiny, Form::boolean);
    case Kind::integer: return integer_form(type, sent);
    case Kind::unsigned64: return when(sent == FieldType::big, Form::eight_bytes);
    case Kind::decimal: return when(sent == FieldType::decimal, Form::decimal);
    case Kind::float32: return when(sent == FieldType::float32, Form::four_bytes);
    case Kind::float64: return when(sent == FieldType::float64, Form::eight_bytes);
    case Kind::bits: return when(sent == FieldType::bit, Form::bits);
    case Kind::text:
    case Kind::enumeration:
    case Kind::label_set: return when(string, Form::text);
    case Kind::json: return when(string, sent == FieldType::json ? Form::json : Form::text);
    case Kind::bytes:
    case Kind::geometry: return when(string, Form::bytes);
    case Kind::uuid: return when(string, Form::uuid);
    case Kind::inet: return when(string, Form::inet);
    case Kind::date: return when(sent == FieldType::date, Form::date);
    case Kind::datetime: return when(sent == FieldType::datetime, Form::datetime);
    case Kind::timestamp: return when(sent == FieldType::timestamp, Form::datetime);
    case Kind::duration: return when(sent == FieldType::time, Form::time);
  }
  std::unreachable();
}

// The server leaves out trailing parts that are zero, which is what a spent reader yields.
std::int64_t read_clock(ByteReader& parts, std::uint64_t days) {
  const std::uint8_t hours = parts.byte();
  const std::uint8_t minutes = parts.byte();
  const std::uint8_t seconds = parts.byte();
  return clock_nanos(days * 24 + hours, minutes, seconds, parts.read<std::uint32_t>());
}

DateTime read_date_time(ByteReader& in) {
  ByteReader parts(in.take(in.byte()));
  return {{parts.read<std::uint16_t>(), parts.byte(), parts.byte()}, read_clock(parts, 0)};
}

std::int64_t read_time(ByteReader& in) {
  ByteReader parts(in.take(in.byte()));
  const bool negative = parts.byte() != 0;
  const std::int64_t nanos = read_clock(parts, parts.read<std::uint32_t>());
  return negative ? -nanos : nanos;
}

std::string_view without_zerofill(std::string_view decimal) {
  while (decimal.size() > 1 && decimal[0] == '0' && decimal[1] != '.') decimal.remove_prefix(1);
  return decimal;
}

// MySQL 5.7 escapes every control character but the last, without which its text is not JSON.
void add_json(std::string_view raw, const Charset& charset, Batch& batch) {
  if (!raw.contains('\x1f')) return charset.add_cell(raw, batch);
  std::string escaped;
  for (const char byte : raw) byte == '\x1f' ? escaped += "\\u001f" : escaped += byte;
  charset.add_cell(escaped, batch);
}

void add_boolean(std::string_view byte, Batch& batch) {
  byte <= "\1" ? batch.add_bytes(byte) : batch.add_garbled(byte);
}

void add_parsed(std::string_view text, std::optional<std::string> (*parse)(std::string_view),
                Batch& batch) {
  const std::optional<std::string> value = parse(text);
  value ? batch.add_bytes(*value) : batch.add_garbled(text);
}

}  // namespace

Result<ResultRows> ResultRows::of(const Table& table, std::span<const std::uint8_t> sent,
                                  std::span<const Charset* const> charsets) {
  ResultRows rows;
  for (const Column& column : table.columns) {
    const std::size_t i = rows.fields_.size();
    const std::optional<Form> form =
        i < sent.size() ? form_of(column.type, FieldType(sent[i])) : std::nullopt;
    if (!form) {
      return fail(Fault::unsafe, "{}.{} is no longer of the type {}", table.name.text(),
                  column.name, column.native_type)
          .hint("resync the table with --recopy");
    }
    rows.fields_.push_back({*form, charsets[i]});
  }
  return rows;
}

[[gnu::always_inline]] inline void ResultRows::decode_value(Field field, ByteReader& in,
                                                            Batch& batch) {
  switch (field.form) {
    case Form::boolean: return add_boolean(in.take(1), batch);
    case Form::int8: return batch.add(std::int64_t{in.read<std::int8_t>()});
    case Form::int16: return batch.add(std::int64_t{in.read<std::int16_t>()});
    case Form::int32: return batch.add(std::int64_t{in.read<std::int32_t>()});
    case Form::uint8: return batch.add(std::int64_t{in.read<std::uint8_t>()});
    case Form::uint16: return batch.add(std::int64_t{in.read<std::uint16_t>()});
    case Form::uint32: return batch.add(std::int64_t{in.read<std::uint32_t>()});
    case Form::four_bytes: return batch.add(in.read<std::uint32_t>());
    case Form::eight_bytes: return batch.add(in.read<std::uint64_t>());
    case Form::bits: return batch.add(in.big_endian(read_packed(in)));
    case Form::decimal: return batch.add_bytes(without_zerofill(read_packed_string(in)));
    case Form::text: return field.charset->add_cell(read_packed_string(in), batch);
    case Form::json: return add_json(read_packed_string(in), *field.charset, batch);
    case Form::bytes: return batch.add_bytes(read_packed_string(in));
    case Form::uuid: return add_parsed(read_packed_string(in), parse_uuid, batch);
    case Form::inet: return add_parsed(read_packed_string(in), parse_inet, batch);
    case Form::date: return batch.add(read_date_time(in).date);
    case Form::datetime: return batch.add(read_date_time(in));
    case Form::time: return batch.add(read_time(in));
  }
}

bool ResultRows::decode(std::string_view packet, Batch& batch) const {
  constexpr std::size_t unused_bits = 2;
  ByteReader in(packet);
  in.byte();
  const std::string_view nulls = in.take((fields_.size() + unused_bits + 7) / 8);
  batch.begin_row(Op::insert);
  std::size_t bit = unused_bits;
  for (const Field field : fields_)
    bit_at(nulls, bit++) ? batch.add_null() : decode_value(field, in, batch);
  batch.end_row();
  return in.at_end() && !in.failed();
}

}  // namespace rowferry::mysql
