#include "connectors/kafka/writer.h"

#include <xxhash.h>

#include "connectors/kafka/alteration.h"
#include "connectors/kafka/fold.h"
#include "connectors/kafka/publisher.h"
#include "connectors/kafka/reader.h"
#include "connectors/kafka/reshaper.h"

namespace rowferry::kafka {
namespace {

// A compacted topic refuses a message without a key, and this is JSON for none.
constexpr std::string_view no_key = "null";

// No topic is ever deleted, as consumers may not have read it yet. Each change of schema is a
// transaction of its own, so that the next can read what it has left.
class TopicWriter final : public Writer {
 public:
  TopicWriter(Cluster& cluster, const Dialect& dialect, Definitions& definitions, JobTopic& job,
              Producer& producer, std::stop_token stop)
      : cluster_(cluster),
        settings_(cluster.settings()),
        dialect_(dialect),
        definitions_(definitions),
        job_(job),
        producer_(producer),
        stop_(std::move(stop)) {}
  ~TopicWriter() override { producer_.abort(); }

  Result<void> evolve(const Table& table, SchemaStep step) override {
    if (step == SchemaStep::create) return create(table);
    if (step != SchemaStep::drop && step != SchemaStep::truncate) return {};
    publishers_.erase(table.name);
    const std::optional<Definition> definition =
        TRY(definitions_.find(table.name, Wait::fully, stop_));
    if (!definition) return {};
    const std::string& topic = definition->topic;
    const std::vector<std::int64_t> ends = TRY(cluster_.ends(topic, Wait::fully, stop_));
    TRY(tell(table, topic, ends.size(), statement_for(table, step), step == SchemaStep::truncate));
    for (std::int32_t partition = 0; const std::int64_t end : ends) {
      const Destination to = TRY(producer_.destination(topic, partition));
      const MessageSink bury = [&](const Message& live) {
        return producer_.send(to, {live.key}, stop_);
      };
      TRY(each_live_key(cluster_, topic, partition++, 0, end, bury, stop_));
    }
    return step == SchemaStep::drop ? definitions_.erase(table.name, producer_, stop_)
                                    : producer_.commit(stop_);
  }

  Result<void> load(const Table& table, const Batch& rows) override {
    return TRY(publisher_of(table))->publish(rows, true);
  }

  Result<void> apply(const Table& table, const Batch& changes) override {
    return TRY(publisher_of(table))->publish(changes, false);
  }

  Result<void> alter(const Alteration& alteration) override {
    const Table& table = alteration.after;
    const std::string topic = TRY(definitions_.get(table.name, Wait::fully, stop_)).topic;
    const std::vector<std::int64_t> ends = TRY(cluster_.ends(topic, Wait::fully, stop_));
    if (const std::string statement = statement_for(alteration); !statement.empty())
      TRY(tell(table, topic, ends.size(), statement, false));
    if (!keeps_events(alteration)) TRY(publish_again(alteration, topic, ends));
    return definitions_.put(table, topic, producer_, stop_);
  }

  Result<void> commit(const StateUpdate& progress) override { return job_.commit(progress, stop_); }

 private:
  Result<Publisher*> publisher_of(const Table& table) {
    auto known = publishers_.find(table.name);
    if (known != publishers_.end() && known->second.table() == table) return &known->second;
    publishers_.erase(table.name);
    const std::string topic = TRY(definitions_.get(table.name, job_.wait(), stop_)).topic;
    const Destination to = TRY(producer_.destination(topic));
    known =
        publishers_
            .try_emplace(table.name, settings_, table, producer_, to, dialect_.max_row_bytes, stop_)
            .first;
    return &known->second;
  }

  // Consumers have a week to see each change, and after that still each row.
  Result<void> create(const Table& table) {
    NewTopic topic{definitions_.usual_topic(table.name),
                   settings_.partitions,
                   {{"cleanup.policy", "compact"}, {"min.compaction.lag.ms", "604800000"}}};
    if (settings_.max_message_bytes)
      topic.properties["max.message.bytes"] = std::to_string(*settings_.max_message_bytes);
    const Admin admin = cluster_.admin(stop_);
    Admin::Creation creation = TRY(admin.create(topic));
    if (creation == Admin::Creation::collides) {
      topic.name += fmt::format("-{:08x}", XXH32(topic.name.data(), topic.name.size(), 0));
      creation = TRY(admin.create(topic));
    }
    if (creation == Admin::Creation::collides) return name_collides(topic.name);
    if (creation == Admin::Creation::was_there &&
        TRY(has_live_keys(cluster_, topic.name, Wait::fully, stop_)))
      return lacks_definition(topic.name);
    const std::size_t partitions = TRY(admin.partitions(topic.name));
    TRY(tell(table, topic.name, partitions, statement_for(table, SchemaStep::create), false));
    return definitions_.put(table, topic.name, producer_, stop_);
  }

  // In each partition, among the rows. Its tombstone keeps a fold by key to rows alone.
  Result<void> tell(const Table& table, const std::string& topic, std::size_t partitions,
                    const std::string& statement, bool truncates) {
    const std::unique_ptr<events::Printer> printer = make_printer(settings_);
    Buffer line;
    printer->begin_unlogged(table.name.schema, false);
    printer->statement({statement, {table.name}}, line);
    const std::string_view event = line.view().substr(0, line.size() - 1);
    if (settings_.format == events::Format::debezium && !truncates)
      return tell_apart(table.name.schema, event);
    for (std::size_t partition = 0; partition < partitions; ++partition) {
      const Destination to = TRY(producer_.destination(topic, std::int32_t(partition)));
      TRY(producer_.send(to, {no_key, event}, stop_));
      TRY(producer_.send(to, {no_key}, stop_));
    }
    return {};
  }

  // Debezium keeps DDL in a topic that has the prefix for its name.
  Result<void> tell_apart(const std::string& database, std::string_view event) {
    const NewTopic topic{
        settings_.prefix, 1, {{"cleanup.policy", "delete"}, {"retention.ms", "-1"}}};
    if (TRY(cluster_.admin(stop_).create(topic)) == Admin::Creation::collides)
      return name_collides(topic.name);
    const std::string key = R"({"databaseName":)" + events::json_string(database) + "}";
    return producer_.send(TRY(producer_.destination(topic.name, 0)), {key, event}, stop_);
  }

  // From the topic, not from the source: so the rows are as they were at this place in the log.
  Result<void> publish_again(const Alteration& alteration, const std::string& topic,
                             const std::vector<std::int64_t>& ends) {
    const Reshaper reshaper = TRY(Reshaper::of(alteration, dialect_));
    for (std::int32_t partition = 0; const std::int64_t end : ends) {
      const Destination to = TRY(producer_.destination(topic, partition));
      Publisher publisher(settings_, alteration.after, producer_, to, dialect_.max_row_bytes,
                          stop_);
      const BatchSink sink = [&](const Batch& rows) -> Result<void> {
        return publisher.publish(TRY(reshaper.apply(rows)), true);
      };
      TRY(read_rows(cluster_, alteration.before, topic, partition++, end, sink, stop_));
    }
    return {};
  }

  Cluster& cluster_;
  const Settings& settings_;
  const Dialect& dialect_;
  Definitions& definitions_;
  JobTopic& job_;
  Producer& producer_;
  const std::stop_token stop_;
  std::map<TableName, Publisher> publishers_;
};

}  // namespace

Result<std::unique_ptr<Writer>> make_writer(Cluster& cluster, const Dialect& dialect,
                                            Definitions& definitions, JobTopic& job,
                                            std::stop_token stop) {
  Producer* const producer = TRY(job.producer());
  return std::make_unique<TopicWriter>(cluster, dialect, definitions, job, *producer,
                                       std::move(stop));
}

}  // namespace rowferry::kafka
