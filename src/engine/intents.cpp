#include "engine/intents.h"

#include "mapping/plan.h"

namespace rowferry {
namespace {

// Its creation may have failed, and the user have put a table there since.
Result<bool> is_ours(Target& target, const Table& made, const Intent& intent) {
  const Result<std::optional<ExistingTable>> found = target.inspect(made);
  if (!found && found.error().fault != Fault::unsafe) return Failure(found.error());
  const std::optional<ExistingTable> existing = found.value_or(std::nullopt);
  return existing && is_as_planned({.target = made}, *existing) &&
         (intent.takes_rows || !existing->has_rows);
}

}  // namespace

Result<void> announce(Job& job, Writer& writer, const Intents& intents, StateUpdate update) {
  for (const auto& [id, intent] : intents) store(id, intent, update);
  return job.commit(writer, "intent", std::move(update));
}

Result<bool> settle_intents(Job& job, const std::stop_token& stop) {
  if (job.state.intents.empty()) return false;
  TRY(job.target.claim());
  const JobState state = TRY(JobState::read(job.target));
  const std::unique_ptr<Writer> writer = TRY(job.target.writer(stop));
  StateUpdate update;
  for (const auto& [id, intent] : state.intents) {
    const auto table = state.tables.find(id);
    const bool is_new = table == state.tables.end();
    for (const Table& made : intent.made)
      if (!is_new || TRY(is_ours(job.target, made, intent)))
        TRY(writer->evolve(made, SchemaStep::drop));
    erase_intent(id, update);
    if (is_new) continue;
    job.progress.inform(table->second.plan.source.name.text() +
                        " will be copied again: the job ended while its table was being changed");
    store(id, TableProgress{Phase::outdated}, update);
  }
  TRY(job.commit(*writer, "intent", std::move(update)));
  return true;
}

}  // namespace rowferry
