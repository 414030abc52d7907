#include "mapping/column_fit.h"

#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <limits>

#include "formats/json_text.h"
#include "model/calendar.h"
#include "model/text.h"
#include "model/value_text.h"

namespace rowferry {
namespace {

constexpr Misfit out_of_range = "is out of the target type's range";
constexpr Misfit too_precise = "has more digits after the point than the target's type keeps";
constexpr Misfit has_nul = "holds a NUL character, which the target's text cannot";

Misfit unless(bool fits, Misfit misfit) { return fits ? "" : misfit; }

bool is_whole(Kind kind) {
  return kind == Kind::boolean || kind == Kind::integer || kind == Kind::unsigned64 ||
         kind == Kind::bits;
}

// Wide enough for either sign of 64 bits.
__extension__ using Whole = __int128;

std::optional<Whole> read_whole(Kind kind, std::string_view value) {
  const char* const at = value.data();
  if (kind == Kind::boolean) return value[0];
  if (kind == Kind::integer) return load<std::int64_t>(at);
  if (kind != Kind::decimal) return load<std::uint64_t>(at);
  const DecimalDigits digits = DecimalDigits::of(value);
  const auto size = digits.whole.empty() ? 0 : parse_number<std::uint64_t>(digits.whole);
  if (!size || !digits.fraction.empty()) return std::nullopt;
  return digits.negative ? -Whole{*size} : Whole{*size};
}

template <typename Number>
Misfit write_as(Whole number, Buffer& out) {
  out.put(Number(number));
  return unless(
      number >= std::numeric_limits<Number>::min() && number <= std::numeric_limits<Number>::max(),
      out_of_range);
}

Misfit write_whole(Whole number, Kind kind, Buffer& out) {
  if (kind == Kind::boolean) return write_as<bool>(number, out);
  if (kind == Kind::integer) return write_as<std::int64_t>(number, out);
  if (kind != Kind::decimal) return write_as<std::uint64_t>(number, out);
  fmt::format_to(std::back_inserter(out), "{}", number);
  return "";
}

Misfit write_parsed(const std::optional<std::string>& value, Buffer& out) {
  if (value) out.append(*value);
  return unless(value.has_value(), "is not a value of the target's type");
}

Misfit check_date(Date date) { return unless(date.exists(), "is not a date in the calendar"); }

Misfit check_fraction(std::int64_t nanos, std::uint32_t scale) {
  std::int64_t step = nanos_per_second;
  while (scale-- > 0) step /= 10;
  return unless(nanos % step == 0, too_precise);
}

Misfit check_decimal(std::string_view value, const Type& type) {
  const DecimalDigits digits = DecimalDigits::of(value);
  if (digits.fraction.size() > type.scale) return too_precise;
  return unless(digits.whole.size() <= type.size - type.scale, out_of_range);
}

}  // namespace

std::optional<ColumnFit::Conversion> ColumnFit::conversion_between(Kind from, Kind to) {
  const bool both_moments = has_date(from) && has_date(to) && to != Kind::date;
  if (from == to || (is_textual(from) && is_textual(to))) return Conversion::none;
  if ((is_textual(from) || is_binary(from) || from == Kind::uuid) && is_binary(to))
    return Conversion::none;
  if (from == Kind::bytes && to == Kind::uuid) return Conversion::none;
  if (both_moments) return from == Kind::date ? Conversion::date_to_midnight : Conversion::none;
  if ((is_whole(from) || from == Kind::decimal) && (is_whole(to) || to == Kind::decimal))
    return Conversion::whole_number;
  if (to == Kind::text && !is_binary(from)) return Conversion::to_text;
  if (from == Kind::float32 && to == Kind::float64) return Conversion::widen_float;
  if (from == Kind::text && to == Kind::uuid) return Conversion::parse_uuid;
  if (from == Kind::text && to == Kind::inet) return Conversion::parse_inet;
  return std::nullopt;
}

ColumnFit::Check ColumnFit::check_needed() const {
  const bool same_kind = from_.kind == to_.kind;
  const auto check_unless = [](bool always_fits, Check check) {
    return always_fits ? Check::none : check;
  };
  switch (to_.kind) {
    case Kind::integer:
      return check_unless(
          to_.size == 64 || (same_kind && from_.size + (from_.is_unsigned ? 1 : 0) <= to_.size),
          Check::integer);
    case Kind::bits: return check_unless(to_.size == 64, Check::bits);
    case Kind::decimal:
      return check_unless(
          to_.size == 0 || (same_kind && from_.size != 0 && from_.scale <= to_.scale &&
                            from_.size - from_.scale <= to_.size - to_.scale),
          Check::decimal);
    case Kind::float64: return check_unless(to_.holds_negative_zero, Check::negative_zero);
    case Kind::text:
    case Kind::enumeration:
    case Kind::label_set:
      return check_unless(holds_nul_ && to_.size == 0 && !to_.padded && to_.labels.empty(),
                          Check::text);
    case Kind::json: return Check::json;
    case Kind::uuid: return check_unless(same_kind, Check::uuid);
    case Kind::date: return Check::date;
    case Kind::datetime:
    case Kind::timestamp: return Check::datetime;
    case Kind::duration: return check_unless(from_.scale <= to_.scale, Check::duration);
    case Kind::boolean:
    case Kind::unsigned64:
    case Kind::float32:
    case Kind::bytes:
    case Kind::geometry:
    case Kind::inet: return Check::none;
  }
  std::unreachable();
}

std::optional<ColumnFit> ColumnFit::between(const Column& source, const Column& target,
                                            const Dialect& dialect) {
  const std::optional<Conversion> conversion =
      conversion_between(source.type.kind, target.type.kind);
  if (!conversion) return std::nullopt;
  ColumnFit fit;
  fit.from_ = source.type;
  fit.to_ = target.type;
  fit.nullable_ = target.nullable;
  fit.holds_nul_ = dialect.text_holds_nul;
  fit.conversion_ = *conversion;
  fit.check_ = fit.check_needed();
  return fit;
}

Misfit ColumnFit::check_missing(Cell cell) const {
  if (cell.is_garbled()) return "is not valid in its column's character set or type";
  if (cell.is_absent()) return "was left out by the source";
  return unless(nullable_, "is not allowed, as the target's column is NOT NULL");
}

Misfit ColumnFit::check_text(std::string_view value) const {
  if (!holds_nul_ && value.contains('\0')) return has_nul;
  if (!to_.labels.empty() && !std::ranges::contains(to_.labels, value))
    return "is not one of the labels of the target's type";
  if (to_.padded && value.ends_with(' ')) return "ends in a space, which the target's type drops";
  return unless(to_.size == 0 || value.size() <= to_.size || count_characters(value) <= to_.size,
                "is longer than the target's type allows");
}

Misfit ColumnFit::check_value(std::string_view value) const {
  const char* const at = value.data();
  switch (check_) {
    case Check::none: return "";
    case Check::integer: {
      const std::int64_t high_bits = load<std::int64_t>(at) >> (to_.size - 1);
      return unless(high_bits == 0 || high_bits == -1, out_of_range);
    }
    case Check::bits: return unless(load<std::uint64_t>(at) >> to_.size == 0, out_of_range);
    case Check::decimal: return check_decimal(value, to_);
    case Check::negative_zero:
      return unless(load<double>(at) != 0 || !std::signbit(load<double>(at)),
                    "would lose its sign in the target's type");
    case Check::text: return check_text(value);
    case Check::json:
      if (from_.kind != Kind::json && !is_json(value)) return "is not JSON";
      return unless(holds_nul_ || !json_has_nul(value), has_nul);
    case Check::uuid: return unless(value.size() == 16, "does not have the 16 bytes of a UUID");
    case Check::date: return check_date(load<Date>(at));
    case Check::datetime: {
      const auto moment = load<DateTime>(at);
      const Misfit misfit = check_date(moment.date);
      return misfit.empty() && from_.scale > to_.scale ? check_fraction(moment.nanos, to_.scale)
                                                       : misfit;
    }
    case Check::duration: return check_fraction(load<std::int64_t>(at), to_.scale);
  }
  std::unreachable();
}

Misfit ColumnFit::write_converted(std::string_view value, Buffer& out) const {
  const char* const at = value.data();
  switch (conversion_) {
    case Conversion::none: out.append(value); break;
    case Conversion::whole_number: {
      const std::optional<Whole> number = read_whole(from_.kind, value);
      return number ? write_whole(*number, to_.kind, out) : "is not a whole number of 64 bits";
    }
    case Conversion::to_text: write_text(from_, value, out); break;
    case Conversion::widen_float: out.put(double{load<float>(at)}); break;
    case Conversion::date_to_midnight: out.put(DateTime{load<Date>(at)}); break;
    case Conversion::parse_uuid: return write_parsed(parse_uuid(value), out);
    case Conversion::parse_inet: return write_parsed(parse_inet(value), out);
  }
  return "";
}

Misfit ColumnFit::convert(Cell cell, Batch& out) const {
  if (keeps_bytes() || !cell.has_value()) {
    out.add_cell(cell);
    return check(cell);
  }
  Misfit misfit;
  const bool added = out.add_written([&](Buffer& bytes) {
    const std::size_t start = bytes.size();
    misfit = write_converted(cell.bytes(), bytes);
    if (misfit.empty()) misfit = check_value(bytes.view().substr(start));
    return misfit.empty();
  });
  return added || !misfit.empty() ? misfit : out_of_range;
}

}  // namespace rowferry
