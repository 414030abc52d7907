#include "connectors/cassandra/range_scan.h"

#include "connectors/cassandra/statements.h"

namespace rowferry::cassandra {
namespace {

// Pages start small, as rows may be huge, and grow to about this size.
constexpr std::size_t page_bytes = std::size_t{1} << 20;
constexpr std::int32_t first_page_size = 16;
constexpr std::int32_t largest_page_size = 5000;
constexpr std::int32_t page_growth = 8;

constexpr int narrowing = 4;
constexpr int max_failures = 12;

}  // namespace

RangeScan::RangeScan(cql::Session& session, const Table& table, PageDecoder& decoder, Place after,
                     cql::Token through)
    : session_(session),
      partitioner_(session.cluster().partitioner),
      table_(table),
      decoder_(decoder),
      place_(std::move(after)),
      through_(through),
      page_size_(first_page_size),
      max_page_size_(largest_page_size),
      span_(distance(place_.token, through)) {}

Result<std::optional<Place>> RangeScan::read(std::uint64_t rows, const BatchSink& sink) {
  rows_left_ = rows;
  bool sink_failed = false;
  const BatchSink watched = [&](const Batch& batch) {
    Result<void> taken = sink(batch);
    sink_failed = !taken;
    return taken;
  };
  while (!place_.key.empty() || place_.token < through_) {
    const Result<bool> whole = place_.key.empty() ? read_on(watched) : finish_token(watched);
    if (whole && !*whole) return place_;
    if (whole) continue;
    if (sink_failed) return Failure(whole.error());
    if (whole.error().fault != Fault::unreachable || session_.is_spent() ||
        ++failures_ > max_failures)
      return within(table_.name.text(), whole.error());
    span_ = std::min(span_, distance(place_.token, through_)) / narrowing;
    page_size_ = max_page_size_ = std::max(page_size_ / narrowing, 1);
  }
  return std::nullopt;
}

Result<bool> RangeScan::read_on(const BatchSink& sink) {
  const cql::Token end = advanced(place_.token, span_, through_);
  if (!TRY(read_pages(fmt::format("{0} > ? AND {0} <= ?", token_call(table_)),
                      {partitioner_.encoded(place_.token), partitioner_.encoded(end)}, sink)))
    return false;
  place_ = {end};
  span_ = distance(place_.token, advanced(place_.token, std::max(span_, 1.0L) * 2, through_));
  max_page_size_ = std::min(max_page_size_ * 2, largest_page_size);
  failures_ = 0;
  return true;
}

// The rest of a partition is, from its last clustering column to its first, the rows that agree
// with the place up to that column and lie beyond it there. That holds for any mix of orders.
Result<bool> RangeScan::finish_token(const BatchSink& sink) {
  const Place start = place_;
  for (std::vector<std::string> key = start.key; key.size() > table_.partition_parts;
       key.pop_back()) {
    const IndexPart& last = table_.key.parts[key.size() - 1];
    const std::string condition =
        fmt::format("{} AND {} {} ?", each_equal(table_, key_columns(table_, key.size() - 1)),
                    names(table_, {last.column}), last.descending ? '<' : '>');
    if (!TRY(read_pages(condition, key, sink))) return false;
  }
  const std::string whole_partition =
      each_equal(table_, key_columns(table_, table_.partition_parts));
  for (const std::vector<std::string>& key : TRY(later_partitions(start)))
    if (!TRY(read_pages(whole_partition, key, sink))) return false;
  place_ = {start.token};
  return true;
}

// Partitions that share a token are ordered by the bytes of their keys.
Result<std::vector<std::vector<std::string>>> RangeScan::later_partitions(const Place& place) {
  cql::Request request;
  request.begin(
      session_.statement(fmt::format("SELECT DISTINCT {} FROM {} WHERE {} = ?",
                                     names(table_, key_columns(table_, table_.partition_parts)),
                                     sql::name(table_.name), token_call(table_))));
  request.add(partitioner_.encoded(place.token));
  request.token = place.token;
  const std::string ours = cql::partition_bytes(std::span(place.key).first(table_.partition_parts));
  std::vector<std::vector<std::string>> later;
  for (const cql::Values& row : TRY(session_.read_all(std::move(request)))) {
    std::vector<std::string> key;
    for (const std::optional<std::string>& value : row) key.push_back(value.value_or(""));
    if (cql::partition_bytes(key) > ours) later.push_back(std::move(key));
  }
  return later;
}

Result<bool> RangeScan::read_pages(const std::string& condition,
                                   const std::vector<std::string>& values, const BatchSink& sink) {
  const cql::StatementId statement = session_.statement(fmt::format(
      "SELECT {} FROM {} WHERE {}", decoder_.selection(), sql::name(table_.name), condition));
  std::int64_t asked_at = 0;
  const auto ask = [&](const std::string& paging_state) {
    cql::Request request;
    request.begin(statement);
    for (const std::string& value : values) request.add(value);
    request.token = place_.key.empty() ? place_.token + 1 : place_.token;
    request.may_repeat = false;  // It would be safe, but a smaller one fares better.
    request.page_size = std::int32_t(std::clamp<std::uint64_t>(rows_left_, 1, page_size_));
    request.paging_state = paging_state;
    asked_at = expiry_clock();
    return session_.send(std::move(request));
  };
  for (cql::Session::Ticket ticket = TRY(ask(""));;) {
    const cql::Page page = TRY(session_.wait(std::move(ticket)));
    const std::int64_t page_asked_at = asked_at;
    rows_left_ -= std::min<std::uint64_t>(rows_left_, page.rows());
    const std::size_t fitting =
        page.rows() == 0 ? page_size_ : page_bytes * page.rows() / page.values().size();
    page_size_ = std::int32_t(
        std::clamp<std::size_t>(fitting, 1, std::min(page_size_ * page_growth, max_page_size_)));
    // The server works on the next page while we decode this one.
    const bool goes_on = !page.paging_state().empty() && rows_left_ > 0;
    ticket = goes_on ? TRY(ask(page.paging_state())) : cql::Session::Ticket();
    session_.flush();
    TRY(decoder_.decode(page, page_asked_at, sink));
    if (page.rows() > 0) {
      place_ = decoder_.last_place();
      failures_ = 0;
    }
    if (!goes_on) return page.paging_state().empty();
  }
}

}  // namespace rowferry::cassandra
