#include "connectors/spanner/outbox.h"

namespace rowferry::spanner {
namespace {

// Spanner takes 80,000 mutations and 100 MiB. The margin is for an index that we have not seen yet,
// and fewer bytes are sent to spare our memory.
constexpr Cost budget{64'000, std::size_t{4} << 20, std::size_t{64} << 20};

std::string prefix_of(TableId table) { return fmt::format("{}/", table); }

Cost cost_of(const StateUpdate& update) {
  Cost cost{update.erase_prefixes.size() + update.put.size() * JobTable::columns};
  for (const auto& [name, value] : update.put) cost.stored_bytes += name.size() + value.size();
  return cost;
}

Result<void> committed(const Outcome& outcome) {
  if (outcome.verdict == Outcome::Verdict::committed) return {};
  return fail(Fault::unsafe, "Spanner: {}", outcome.reason)
      .hint("drop that unique index until the move is done, or resync its table with --recopy")
      .unique_violation(outcome.verdict == Outcome::Verdict::not_unique);
}

}  // namespace

bool Outbox::has_room(const Cost& cost) const {
  const Cost sum = cost_ + cost;
  return mutations_.empty() || (sum.mutations <= budget.mutations && sum.bytes <= budget.bytes &&
                                sum.stored_bytes <= budget.stored_bytes);
}

bool Outbox::has_rows_of(const Table& shape) const {
  return std::ranges::any_of(mutations_,
                             [&](const Mutation& each) { return each.shape->name == shape.name; });
}

Result<void> Outbox::add(Mutation::Action action, const Shape& shape, std::string_view cells,
                         const Cost& cost) {
  if (!has_room(cost)) TRY(send());
  if (mutations_.empty() || mutations_.back().action != action || mutations_.back().shape != shape)
    mutations_.push_back({action, shape, Batch()});
  if (action != Mutation::Action::remove_all) mutations_.back().rows.add_row(Op::insert, cells);
  cost_ = cost_ + cost;
  return {};
}

Result<void> Outbox::add_removal(const OpenTable& table, std::string_view key) {
  return add(Mutation::Action::remove, table.keys(), key, table.cost_of_removal(key));
}

void Outbox::note_key(TableId table, std::string_view key) {
  if (keys_.empty() || keys_.back().table() != table || keys_.back().is_full()) {
    keys_.emplace_back(table);
    cost_.mutations += JobTable::columns;
  }
  keys_.back().add_row(Op::remove, key);
  cost_.stored_bytes += 2 * key.size();
}

Result<void> Outbox::undo_early_rows(const OpenTable& table) {
  const std::string prefix = prefix_of(table.rows()->id);
  for (StoredState found; !(found = TRY(job_.first(JobTable::early_keys, prefix))).empty();) {
    const auto& [name, text] = *found.begin();
    const std::optional<std::string> bytes = from_base64(text);
    if (!bytes) return fail(Fault::corrupt, "the job's entry {} is damaged", name);
    const bool may_reinsert = TRY(table.may_reinsert(connection_));
    for (ByteReader keys(*bytes); may_reinsert && !keys.at_end();) {
      const auto size = keys.read<std::uint32_t>();
      keys.take(Row::header_size - sizeof size);
      const std::string_view key = keys.take(size);
      if (keys.failed()) return fail(Fault::corrupt, "the job's entry {} is damaged", name);
      TRY(add_removal(table, key));
    }
    TRY(send());
    TRY(job_.commit(connection_, job_.mutations_for(JobTable::early_keys, {{name}})));
  }
  return {};
}

Result<Outcome> Outbox::commit_with(std::vector<Mutation> more) {
  const std::size_t own = mutations_.size();
  std::ranges::move(more, std::back_inserter(mutations_));
  Outcome outcome = TRY(job_.commit(connection_, mutations_));
  const bool is_committed = outcome.verdict == Outcome::Verdict::committed;
  mutations_.erase(mutations_.begin() + std::ptrdiff_t(is_committed ? 0 : own), mutations_.end());
  if (is_committed) {
    keys_.clear();
    cost_ = {};
  }
  return outcome;
}

Result<Outcome> Outbox::try_to_send() {
  if (mutations_.empty()) return Outcome{};
  StateUpdate early;
  for (const Batch& keys : keys_) {
    early.put[fmt::format("{}{:012}", prefix_of(keys.table()), entries_++)] =
        to_base64(keys.encoded());
    noted_.insert(keys.table());
  }
  return commit_with(job_.mutations_for(JobTable::early_keys, early));
}

Result<void> Outbox::send() { return try_to_send().and_then(committed); }

Result<void> Outbox::send_last(const StateUpdate& progress) {
  if (!job_.has_job()) return send();
  if (!has_room(cost_of(progress) + Cost{noted_.size()})) TRY(send());
  StateUpdate early;
  for (const TableId table : std::exchange(noted_, {}))
    early.erase_prefixes.push_back(prefix_of(table));
  std::vector<Mutation> last = job_.mutations_for(JobTable::progress, progress);
  std::ranges::move(job_.mutations_for(JobTable::early_keys, early), std::back_inserter(last));
  return commit_with(std::move(last)).and_then(committed);
}

}  // namespace rowferry::spanner
