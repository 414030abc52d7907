#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/bytes.h"

namespace rowferry::cql {

// A place on the ring.
using Token = Wide;

// How a cluster places partitions.
class Partitioner {
 public:
  enum class Sort : std::uint8_t { murmur3, random };

  Partitioner() = default;
  explicit Partitioner(Sort sort) : sort_(sort) {}

  // Every key's token is above the first, and at most the second.
  Token least() const;
  Token greatest() const;

  Token token_of(std::string_view partition_key) const;
  // As a bound value.
  std::string encoded(Token token) const;
  Token decoded(std::string_view value) const;

 private:
  Sort sort_ = Sort::murmur3;
};

// The bytes that are hashed, from the values of the partition key's columns.
void write_partition_key(std::span<const std::string_view> parts, Buffer& out);
std::string partition_bytes(std::span<const std::string> values);

}  // namespace rowferry::cql
