#pragma once

#include <map>
#include <span>

#include "connectors/cassandra/encoded_row.h"
#include "connectors/cassandra/outbox.h"
#include "model/stamps.h"

namespace rowferry::cassandra {

// The cells that a key addresses: a partition's static ones, or a row's own.
struct Scope {
  bool is_static = false;
  Columns key;
  Columns columns;

  static Scope of(const Table& table, bool is_static);
};

// Writes the cells of a scope, each with its own write time and TTL, and deletes nothing.
class CellWriter {
 public:
  // The table's name must have its keyspace. All must outlive it.
  CellWriter(const Table& table, const Scope& scope, cql::Session& session, Outbox& outbox);

  // The cells that have these stamps, but for those that have expired. A list's are appended.

  Result<void> write(const EncodedRow& row, std::span<const Stamp> stamps);
  // The same, and the row itself, which exists by `lifetime` even when it has no cell.
  Result<void> write_with_row(const EncodedRow& row, std::span<const Stamp> stamps,
                              const Stamp& lifetime);

 private:
  // A cell, element, map entry or field.
  struct Piece {
    std::uint32_t column;
    std::uint32_t element;
    std::string_view bytes;
  };
  // What one statement writes.
  struct Group {
    std::int64_t written;
    std::int64_t expires;
    std::vector<Piece> pieces;  // In the order of their columns and elements.
    std::size_t bytes = 0;
  };

  void gather(const EncodedRow& row, std::span<const Stamp> stamps);
  void place(const Stamp& stamp, const Piece& piece);
  Result<void> insert(const EncodedRow& row, Group& group);
  Result<void> update_all(const EncodedRow& row);
  void bind(const Column& column, std::span<const Piece> pieces, cql::Request& request);
  std::int32_t seconds_left(const Group& group) const;

  const Table& table_;
  const Scope& scope_;
  Outbox& outbox_;
  cql::StatementId insert_;
  cql::StatementId update_;

  std::int64_t now_ = 0;
  std::vector<Group> groups_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::size_t> latest_group_;
  std::size_t last_placed_ = 0;
  Buffer collection_;
};

}  // namespace rowferry::cassandra
