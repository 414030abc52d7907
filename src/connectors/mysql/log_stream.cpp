#include "connectors/mysql/log_stream.h"

#include <algorithm>

#include "connectors/mysql/event_feed.h"
#include "connectors/mysql/transaction.h"
#include "formats/binlog/compression.h"

namespace rowferry::mysql {
namespace {

using binlog::EventType;
using binlog::RawEvent;
using Effect = Statement::Effect;

class LogStream final : public EventStream {
 public:
  LogStream(Server& server, SpoolSpace& spool, FollowedTables tables, EventFeed feed)
      : server_(server), spool_(spool), tables_(std::move(tables)), feed_(std::move(feed)) {}

  Result<Event> next() override {
    while (!has_reached_) {
      before_event_ = feed_.place();
      const Result<void> handled =
          feed_.next().and_then([&](const RawEvent& event) { return handle(event); });
      if (!handled) return within("in the binary log at " + before_event_.text(), handled.error());
    }
    if (next_batch_) {
      if (!std::exchange(begun_, true)) return Begin{reached_.position};
      Batch batch = *std::move(next_batch_);
      next_batch_ = TRY(take_wanted_batch());
      return batch;
    }
    has_reached_ = begun_ = false;
    committed_.reset();
    return std::move(reached_);
  }

 private:
  Result<void> handle(const RawEvent& event) {
    if (binlog::is_rows_event(event.type)) return on_rows(event);
    switch (event.type) {
      case EventType::gtid:
      case EventType::anonymous_gtid:
      case EventType::tagged_gtid: return open_group({.standalone = true, .prepares_xa = false});
      case EventType::mariadb_gtid: return open_group(TRY(binlog::parse_mariadb_gtid(event)));
      case EventType::query:
      case EventType::compressed_query:
      case EventType::execute_load_query: return on_query(event);
      case EventType::table_map: return on_table_map(event);
      case EventType::xid: return commit(std::move(open_), event);
      case EventType::xa_prepare: return on_xa_prepare(event);
      case EventType::transaction_payload:
        return binlog::unpack_transaction(event,
                                          [&](const RawEvent& inner) { return handle(inner); });
      // No transaction spans files. One that is open was cut off by a crash, and undone.
      case EventType::rotate: open_.reset(); return {};
      case EventType::incident:
        if (feed_.place() <= tables_.start().at) return {};
        return fail(Fault::unsafe, "the server reports that changes are missing from its log")
            .hint("copy again with --recopy '*.*'");
      default: return on_rowless(event);
    }
  }

  Result<void> on_rowless(const RawEvent& event) {
    // Those that set up a statement need no care, as the statement itself is judged.
    constexpr std::array known{
        EventType::heartbeat,      EventType::heartbeat_v2,     EventType::format_description,
        EventType::previous_gtids, EventType::gtid_list,        EventType::checkpoint,
        EventType::stop,           EventType::start_encryption, EventType::rows_query,
        EventType::annotate_rows,  EventType::ignorable,        EventType::transaction_context,
        EventType::view_change,    EventType::intvar,           EventType::rand,
        EventType::user_var,       EventType::begin_load_query, EventType::append_block,
        EventType::delete_file};
    if (!event.ignorable && !std::ranges::contains(known, event.type)) {
      return fail(Fault::unsafe, "an event has the unknown type {}", int(event.type))
          .hint("this server may be newer than this rowferry");
    }
    // A file's description is sent again on connecting, with its old time and no place.
    if (!open_ && event.end_offset != 0) reach(event);
    return {};
  }

  Result<void> open_group(binlog::MariadbGtid group) {
    if (open_ && !standalone_) return fail(Fault::corrupt, "a transaction begins inside another");
    open_ = std::make_unique<Transaction>(spool_, before_event_);
    standalone_ = group.standalone;
    is_xa_ = group.prepares_xa;
    numbered_.clear();
    return {};
  }

  Result<Transaction*> open_transaction() {
    if (!open_) return fail(Fault::corrupt, "an event stands outside any transaction");
    return open_.get();
  }

  Result<Statement> read_statement(const binlog::Query& query) {
    const auto is_ascii = [](char letter) { return std::uint8_t(letter) < 0x80; };
    SqlMode mode = query.mode;
    mode.mariadb = server_.is_mariadb();
    if (std::ranges::all_of(query.sql, is_ascii)) return classify(query.sql, query.database, mode);
    const Charset* const charset = TRY(server_.charset_of_collation(query.client_collation));
    Statement statement = classify(charset->decode_loosely(query.sql), query.database, mode);
    if (server_.folds_names()) {
      TRY(add_lower_case_names(statement.changed));
      TRY(add_lower_case_names(statement.created));
    }
    return statement;
  }

  // Beyond ASCII, only the server knows how it folds a name.
  Result<void> add_lower_case_names(std::vector<TableName>& names) {
    for (const TableName& name : std::vector(names)) {
      const TextRow lowered =
          TRY(server_.query(fmt::format("SELECT LOWER(_utf8 X'{}'), LOWER(_utf8 X'{}')",
                                        to_hex(name.schema), to_hex(name.name))))
              .at(0);
      names.push_back({lowered[0], lowered[1]});
    }
    return {};
  }

  Result<void> on_query(const RawEvent& event) {
    const binlog::Query query = TRY(binlog::parse_query(event));
    const Statement statement = TRY(read_statement(query));
    switch (statement.effect) {
      case Effect::xa_start: is_xa_ = true; [[fallthrough]];
      case Effect::begin: standalone_ = false; return {};
      case Effect::commit: return commit(std::move(open_), event);
      case Effect::rollback: return end_group(event);
      case Effect::savepoint: return TRY(open_transaction())->set_savepoint(statement.name);
      case Effect::rollback_to_savepoint:
        return TRY(open_transaction())->roll_back_to(statement.name);
      case Effect::xa_commit: return on_xa_commit(statement.name, event);
      case Effect::xa_rollback: prepared_.erase(statement.name); return end_group(event);
      case Effect::none:
      case Effect::changes_tables:
      case Effect::drops_database:
      case Effect::unknown: break;
    }
    TRY(tables_.check(statement, query.database, feed_.place()));
    return standalone_ || !open_ ? end_group(event) : Result<void>();
  }

  Result<void> on_table_map(const RawEvent& event) {
    const binlog::TableMap map = TRY(binlog::parse_table_map(event));
    FollowedTable* const table = tables_.find(map.database, map.table);
    numbered_[map.number] = table;
    if (table != nullptr) table->set_layout(map.layout);
    return {};
  }

  Result<void> on_rows(const RawEvent& event) {
    const binlog::RowsEvent rows = TRY(binlog::parse_rows_event(event));
    Transaction* const transaction = TRY(open_transaction());
    const auto mapped = numbered_.find(rows.table_number);
    if (mapped == numbered_.end()) {
      // The server may close a statement with an empty event for no table.
      return rows.rows.empty() ? Result<void>()
                               : fail(Fault::corrupt, "rows come for no known table");
    }
    FollowedTable* const table = mapped->second;
    // An XA transaction's rows count from when it commits, which may be much later.
    if (table == nullptr || (!is_xa_ && feed_.place() <= table->matters_after())) return {};
    Batch batch(table->id());
    if (std::optional<Obstacle> obstacle = TRY(table->read(rows, batch))) {
      transaction->add(*std::move(obstacle));
      return {};
    }
    return table->subscribed_from() ? transaction->add(std::move(batch)) : Result<void>();
  }

  Result<void> on_xa_prepare(const RawEvent& event) {
    const binlog::XaPrepare prepare = TRY(binlog::parse_xa_prepare(event));
    if (prepare.one_phase) return commit(std::move(open_), event);
    TRY(open_transaction());
    prepared_[prepare.name] = std::move(open_);
    return end_group(event);
  }

  Result<void> on_xa_commit(const std::string& name, const RawEvent& event) {
    if (auto prepared = prepared_.extract(name)) return commit(std::move(prepared.mapped()), event);
    if (feed_.place() <= tables_.start().at) return end_group(event);
    return fail(Fault::unsafe,
                "an XA transaction commits that was prepared before the job began, "
                "so its rows are neither in the copy nor in the log that follows")
        .hint("copy again with --recopy '*.*'");
  }

  Result<void> commit(std::unique_ptr<Transaction> transaction, const RawEvent& event) {
    if (!transaction) return fail(Fault::corrupt, "a commit stands outside any transaction");
    TRY(transaction->commit(feed_.place()));
    committed_ = std::move(transaction);
    next_batch_ = TRY(take_wanted_batch());
    return end_group(event);
  }

  Result<void> end_group(const RawEvent& event) {
    open_.reset();
    reach(event);
    return {};
  }

  // Announces the present place, which is between transactions.
  void reach(const RawEvent& event) {
    if (feed_.place() < tables_.start().at) return;
    LogPosition position{feed_.place()};
    for (const auto& [name, transaction] : prepared_)
      position.undecided_since = std::min(position.read_from(), transaction->start());
    const bool quiet = event.type == EventType::heartbeat || event.type == EventType::heartbeat_v2;
    time_ = std::max(time_, event.time);
    has_reached_ = true;
    reached_ = Commit{position.encode()};
    if (!quiet) reached_.time = std::chrono::sys_seconds(std::chrono::seconds(time_));
  }

  Result<std::optional<Batch>> take_wanted_batch() {
    for (;;) {
      std::optional<Batch> batch = TRY(committed_->take());
      if (!batch || tables_.wants(batch->table(), feed_.place())) return batch;
    }
  }

  Server& server_;
  SpoolSpace& spool_;
  FollowedTables tables_;
  EventFeed feed_;
  Place before_event_;
  std::uint32_t time_ = 0;

  // The group of events that is being read.
  std::unique_ptr<Transaction> open_;
  bool standalone_ = false;  // Its first statement ends it.
  bool is_xa_ = false;
  std::unordered_map<std::uint64_t, FollowedTable*> numbered_;  // Null for other tables.
  std::map<std::string, std::unique_ptr<Transaction>> prepared_;

  // What is being handed out.
  bool has_reached_ = false;
  Commit reached_;
  std::unique_ptr<Transaction> committed_;
  std::optional<Batch> next_batch_;
  bool begun_ = false;
};

}  // namespace

Result<std::unique_ptr<EventStream>> open_log_stream(Server& server, SpoolSpace& spool,
                                                     FollowedTables tables,
                                                     const std::stop_token& stop) {
  EventFeed feed = TRY(EventFeed::open(server, tables.start().read_from(), stop));
  return std::make_unique<LogStream>(server, spool, std::move(tables), std::move(feed));
}

}  // namespace rowferry::mysql
