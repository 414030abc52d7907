#pragma once

#include "mapping/column_fit.h"
#include "model/target.h"

namespace rowferry::kafka {

// Turns rows as they were before an alteration into what they are after it.
class Reshaper {
 public:
  // Both must outlive it.
  static Result<Reshaper> of(const Alteration& alteration, const Dialect& dialect);

  Result<Batch> apply(const Batch& rows) const;

 private:
  // Of a column afterwards: the one that it was, and the fill for a row that has no value for it.
  struct Origin {
    std::size_t position = 0;
    std::optional<ColumnFit> fit;
    std::string_view fill;
  };

  Reshaper(const Alteration& alteration, const Dialect& dialect)
      : alteration_(&alteration), dialect_(&dialect) {}

  const Alteration* alteration_;
  const Dialect* dialect_;
  std::vector<Origin> origins_;
};

}  // namespace rowferry::kafka
