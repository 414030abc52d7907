#pragma once

#include <map>
#include <string>

#include "engine/verify/both_sides.h"
#include "engine/verify/difference.h"
#include "mapping/comparable.h"

namespace rowferry {

// Pairs up rows of the two sides in memory, to name what differs.
class RowMatcher {
 public:
  explicit RowMatcher(const TablePlan& plan)
      : plan_(plan), comparable_(plan), identity_(plan.target) {}

  void add(Side side, Row row);
  // In the order of the keys' text.
  void report(const DifferenceSink& sink);

 private:
  struct Seen {
    std::string row;  // One of them, as it was read.
    std::string comparable;
    std::int64_t balance = 0;  // The source's copies less the target's.
  };

  std::vector<Difference> differences_of(const std::vector<Seen>& versions) const;

  const TablePlan& plan_;
  ComparableRows comparable_;
  RowIdentity identity_;
  // For each key, the versions of its row that one side has more of.
  std::map<std::string, std::vector<Seen>, std::less<>> unmatched_;
};

}  // namespace rowferry
