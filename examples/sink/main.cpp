// Writes a few readings into a Cassandra table:
//
//   CREATE TABLE readings (id int PRIMARY KEY, place text, degrees double);
//   sink_example KEYSPACE [CONTACT_POINTS]

#include <rowferry/sink.h>

#include <iostream>

namespace {

rowferry::Sink::Outcome write_readings(rowferry::Sink& sink) {
  return sink.write(R"({"id": 1, "place": "attic", "degrees": 21.5})")
      .and_then([&] { return sink.write(R"({"id": 2, "place": "cellar", "degrees": 11})"); })
      .and_then([&] { return sink.barrier([] { std::cout << "readings 1 and 2 are durable\n"; }); })
      .and_then([&] { return sink.write(R"({"_op": "delete", "id": 1})"); })
      .and_then([&] { return sink.flush(); })
      .and_then([&] { return sink.write(R"({"id": 3, "place": "porch"})"); })
      .and_then([&] { return sink.close(); });
}

}  // namespace

int main(int count, char** words) {
  rowferry::CassandraTable table{.table = "readings"};
  if (count > 1) table.keyspace = words[1];
  if (count > 2) table.contact_points = words[2];
  rowferry::SinkOptions options = table.options();
  options.mode = rowferry::SinkMode::upsert;

  auto sink = rowferry::Sink::open(options);
  const rowferry::Sink::Outcome outcome = sink.and_then(write_readings);
  if (!outcome) std::cerr << outcome.error().message << '\n';
  return outcome ? 0 : 1;
}
