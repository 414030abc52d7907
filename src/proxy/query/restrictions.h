#pragma once

#include "proxy/query/predicate.h"

namespace rowferry::proxy {

// IN may name this many partitions, and in each this many rows; a write, this many in all.
constexpr std::size_t max_combinations = 65'536;

inline Failure too_many_combinations() {
  return invalid("IN makes more than {} combinations of keys", max_combinations);
}

// A WHERE clause: which partitions and rows its keys choose, and what is left to filter by.
class Restrictions {
 public:
  // It borrows the table.
  static Result<Restrictions> of(const TableSchema& table, std::vector<Predicate> predicates);
  static Result<Restrictions> of(Binder& binder, const std::vector<cql::Relation>& relations);

  bool names_partitions() const { return !partition_.empty(); }
  bool has_partition_in() const { return std::ranges::any_of(partition_, &Predicate::has_choices); }
  bool has_clustering_in() const { return std::ranges::any_of(prefix_, &Predicate::has_choices); }
  bool names_rows() const { return fixed_ == table_->clustering_size(); }
  bool has_token_range() const { return !tokens_.empty(); }
  bool has_filters() const { return !filters_.empty(); }
  bool needs_filtering() const;
  bool restricts_clustering() const { return restricts_clustering_; }
  // Any column but the partition key's and the static ones.
  bool restricts_rows() const { return restricts_rows_; }
  bool has_one_value(std::size_t column) const;
  // By which a driver can route it. Empty unless each part of the partition key is a marker.
  std::vector<std::size_t> routing_markers() const;

  // In the order of their values, and each once.
  Result<std::vector<bigtable::Key>> partitions(const Context& context) const;
  // The clustering values that = and IN give, in the order of their positions.
  Result<std::map<std::string, bigtable::Key>> prefixes(const Context& context) const;
  Result<std::vector<bigtable::Span>> spans(const Context& context) const;
  // Both are included. None if no token is.
  Result<std::optional<std::pair<std::int64_t, std::int64_t>>> tokens(const Context& context) const;

  using Filter = std::function<Result<bool>(const LiveRow& row)>;
  // It borrows this object and the context's values.
  Result<Filter> filter(const Context& context) const;

 private:
  Result<void> check_no_column_twice(const std::vector<Predicate>& predicates) const;
  void choose_partitions(std::vector<Predicate>& rest);
  void choose_rows(std::vector<Predicate>& rest);
  Result<std::vector<bigtable::Span>> spans_within(const bigtable::Key& prefix,
                                                   const Predicate& bound,
                                                   const Context& context) const;

  const TableSchema* table_ = nullptr;
  std::vector<Predicate> partition_;
  std::vector<Predicate> prefix_;
  std::size_t fixed_ = 0;  // Clustering columns that those cover.
  std::vector<Predicate> bounds_;
  std::vector<Predicate> tokens_;
  std::vector<Predicate> filters_;
  bool restricts_clustering_ = false;
  bool restricts_rows_ = false;
};

}  // namespace rowferry::proxy
