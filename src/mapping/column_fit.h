#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/batch.h"
#include "model/dialect.h"

namespace rowferry {

// Why a value does not fit. Empty if it does.
using Misfit = std::string_view;

// Takes one column's values from the source's type to the target's, exactly or not at all. What to
// convert and what to check are chosen once.
class ColumnFit {
 public:
  // None if the target's type cannot hold the source's at all.
  static std::optional<ColumnFit> between(const Column& source, const Column& target,
                                          const Dialect& dialect);

  // Whether a cell that fits has the same bytes on both sides.
  bool keeps_bytes() const { return conversion_ == Conversion::none; }

  // For a column that keeps its bytes.
  Misfit check(Cell cell) const {
    if (cell.has_value()) [[likely]]
      return check_ == Check::none ? "" : check_value(cell.bytes());
    return check_missing(cell);
  }

  // Adds the target's cell to `out`. After a misfit, the row that is being built is of no use.
  Misfit convert(Cell cell, Batch& out) const;

 private:
  enum class Conversion : std::uint8_t {
    none,
    whole_number,
    to_text,
    widen_float,
    date_to_midnight,
    parse_uuid,
    parse_inet,
  };
  enum class Check : std::uint8_t {
    none,
    integer,
    bits,
    decimal,
    negative_zero,
    text,
    json,
    uuid,
    date,
    datetime,
    duration,
  };

  static std::optional<Conversion> conversion_between(Kind from, Kind to);
  Check check_needed() const;
  Misfit check_missing(Cell cell) const;
  Misfit check_value(std::string_view value) const;
  Misfit check_text(std::string_view value) const;
  Misfit write_converted(std::string_view value, Buffer& out) const;

  Type from_;
  Type to_;
  bool nullable_ = true;
  bool holds_nul_ = true;
  Conversion conversion_ = Conversion::none;
  Check check_ = Check::none;
};

}  // namespace rowferry
