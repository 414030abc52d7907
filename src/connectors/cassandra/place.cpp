#include "connectors/cassandra/place.h"

#include "wire/cql/notation.h"

namespace rowferry::cassandra {
namespace {

constexpr char format_version = '1';

}  // namespace

Bound Place::to_bound() const {
  Buffer bytes;
  bytes.push_back(format_version);
  bytes.put(token);
  for (const std::string& value : key) cql::put_bytes(bytes, value);
  return Bound(bytes.view());
}

Result<Place> Place::from(const Bound& bound) {
  ByteReader in(bound);
  if (in.byte() != format_version) in.fail();
  Place place{in.read<cql::Token>()};
  while (!in.at_end()) place.key.emplace_back(cql::read_bytes(in).value_or(""));
  if (in.failed()) return fail(Fault::corrupt, "a chunk's stored bound is damaged");
  return place;
}

}  // namespace rowferry::cassandra
