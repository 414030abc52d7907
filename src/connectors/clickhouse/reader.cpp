#include "connectors/clickhouse/reader.h"

#include "connectors/clickhouse/spelling.h"
#include "connectors/clickhouse/values.h"

namespace rowferry::clickhouse {
namespace {

// It comes before each row, and no error's text begins with it.
constexpr std::uint8_t row_mark = 1;

// Makes batches of RowBinary that comes in pieces of any size.
class RowDecoder {
 public:
  RowDecoder(const Table& table, const BatchSink& sink) : sink_(sink), batch_(table.id) {
    for (const Column& column : table.columns)
      columns_.emplace_back(ValueCodec(column), column.nullable);
  }

  Result<void> take(std::string_view piece) {
    if (is_lost_) return {};
    waiting_ += piece;
    // A huge row is not begun again for each piece.
    return waiting_.size() < 2 * unfinished_ ? Result<void>() : decode_waiting();
  }

  Result<bool> finish() {
    TRY(decode_waiting());
    if (waiting_.empty() && !batch_.empty()) TRY(sink_(batch_));
    return waiting_.empty();
  }

 private:
  Result<void> decode_waiting() {
    std::string_view rest = waiting_;
    for (ByteReader in(rest); !in.at_end() && decode_row(in);) rest = in.rest();
    waiting_.erase(0, waiting_.size() - rest.size());
    unfinished_ = waiting_.size();
    if (!batch_.is_full()) return {};
    TRY(sink_(batch_));
    batch_.clear();
    return {};
  }

  bool decode_row(ByteReader& in) {
    is_lost_ = in.byte() != row_mark;
    if (is_lost_) return false;
    batch_.begin_row(Op::insert);
    for (const auto& [codec, nullable] : columns_) {
      const bool is_null = nullable && in.byte() != 0;
      is_null ? batch_.add_null() : codec.decode(in, batch_);
    }
    in.failed() ? batch_.abandon_row() : void(batch_.end_row());
    return !in.failed();
  }

  const BatchSink& sink_;
  std::vector<std::pair<ValueCodec, bool>> columns_;
  Batch batch_;
  std::string waiting_;
  std::size_t unfinished_ = 0;
  bool is_lost_ = false;  // What follows is not rows.
};

class ClickHouseReader final : public Reader {
 public:
  ClickHouseReader(const Endpoint& endpoint, std::stop_token stop)
      : connection_(endpoint, std::move(stop)) {}

  Result<void> scan(const Table& table, const Range& /*whole*/, const BatchSink& sink) override {
    RowDecoder decoder(table, sink);
    return connection_.stream(fmt::format("SELECT {} AS _rowferry, {} FROM {} FINAL", row_mark,
                                          column_names(table), name(table.name)),
                              {std::bind_front(&RowDecoder::take, &decoder),
                               std::bind_front(&RowDecoder::finish, &decoder)});
  }

 private:
  Connection connection_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(const Endpoint& endpoint, std::stop_token stop) {
  return std::make_unique<ClickHouseReader>(endpoint, std::move(stop));
}

}  // namespace rowferry::clickhouse
