#pragma once

#include "engine/follow/roster.h"
#include "state/spool.h"

namespace rowferry {

// Does to the target's rows what the source's foreign keys have done to its own. A table for which
// that cannot be exact is outdated. docs/consistency.md has the rules.
class Cascader {
 public:
  Cascader(Job& job, Roster& roster, Writer& writer)
      : job_(job),
        roster_(roster),
        writer_(writer),
        space_{job.settings.state_dir, job.settings.spool_limit} {}

  // All that came before must have been written. Returns how many rows it changed.
  Result<std::uint64_t> carry_out(const Batch& keys, const Position& end);

  // Must be told of all rows that others write, and of schema changes.
  void note(const Batch& fitted);
  void forget() { is_regular_.clear(); }

 private:
  struct Step;

  Result<void> descend(const Roster::Child& child, const std::vector<Column>& given,
                       const Batch& keys);
  Result<void> act(const Step& step, const std::vector<Row>& keys, std::optional<Row> new_key);
  Result<void> pass_down(const Step& step, const Batch& changes, bool removes);
  Result<std::optional<std::size_t>> regular_column(const Step& step);
  Result<void> give_up(const Roster::Child& child, bool is_removal, bool on_it_too);

  Job& job_;
  Roster& roster_;
  Writer& writer_;
  SpoolSpace space_;
  Position end_;
  std::uint64_t changed_ = 0;
  std::set<std::pair<const Reference*, bool>> given_up_;
  // For a table's columns of text, whether all their values are regular.
  std::map<TableId, std::map<std::size_t, bool>> is_regular_;
};

}  // namespace rowferry
