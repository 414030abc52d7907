#include "connectors/cassandra/sample.h"

#include "connectors/cassandra/range_scan.h"

namespace rowferry::cassandra {
namespace {

constexpr std::uint64_t sample_rows = 400;

}  // namespace

Result<CatalogEntry> sample(cql::Session& session, Table table) {
  const cql::Partitioner& partitioner = session.cluster().partitioner;
  const RowFilter everything;
  PageDecoder decoder(table, session.cluster(), everything, true);
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
  const BatchSink count = [&](const Batch& batch) {
    for (const Row row : batch) {
      const StampedRow stamped(row, table.columns.size());
      bytes += stamped.cells.size();
      for (std::size_t i = 0; i < stamped.count(); ++i)
        table.expires |= stamped[i].expires != Stamp::never;
    }
    rows += batch.rows();
    return Result<void>();
  };
  RangeScan scan(session, table, decoder, {partitioner.least()}, partitioner.greatest());
  const std::optional<Place> reached = TRY(scan.read(sample_rows, count));
  constexpr long double most_times = 1e10;
  const long double times = !reached
                                ? 1
                                : std::min(distance(partitioner.least(), partitioner.greatest()) /
                                               distance(partitioner.least(), reached->token),
                                           most_times);
  const auto scaled = [&](std::uint64_t part) {
    return std::uint64_t(std::min(part * times, 1e18L));
  };
  return CatalogEntry{std::move(table), scaled(rows), scaled(bytes)};
}

}  // namespace rowferry::cassandra
