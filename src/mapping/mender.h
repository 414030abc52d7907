#pragma once

#include <string>

#include "mapping/column_fit.h"
#include "model/rules.h"

namespace rowferry {

// Puts another value in the place of one that does not fit, as a column's rule says.
class Mender {
 public:
  // Fails if the rule cannot work for the target's column. `dialect` must outlive it.
  static Result<Mender> of(const BadValueRule& rule, const Column& source, const Column& target,
                           const Dialect& dialect);

  // Adds the target's cell, unless rounding or cutting is not enough to make it fit.
  [[nodiscard]] bool mend(Cell cell, Batch& out) const;

 private:
  Mender(Treatment treatment, Type from, Type to, ColumnFit fit)
      : treatment_(treatment), from_(std::move(from)), to_(std::move(to)), fit_(std::move(fit)) {}

  Misfit add(std::string_view value, Batch& out) const;
  bool write_shortened(std::string_view value, Buffer& out) const;

  Treatment treatment_;
  Type from_;
  Type to_;
  ColumnFit fit_;  // From loosest_like(to_), which is also the type of `fixed_`.
  std::string fixed_;
  std::uint64_t max_scale_ = 0;
};

}  // namespace rowferry
