#pragma once

#include <optional>
#include <string>

#include "model/error.h"
#include "wire/cql/notation.h"

namespace rowferry::cql {

// One message, with its body uncompressed.
struct Envelope {
  static constexpr std::uint8_t from_server = 0x80;  // In `version`.

  std::uint8_t version = 0;
  std::uint8_t flags = 0;
  std::int16_t stream = 0;
  Opcode opcode = Opcode::error;
  std::string body;
};

// Turns envelopes into a connection's bytes and back, for either end of it. No I/O.
class Framer {
 public:
  // Once STARTUP is answered. Version 4 compresses each body; version 5 packs envelopes into
  // checksummed segments, and compresses those.
  void start(int version, bool lz4);

  void write(std::uint8_t version, std::int16_t stream, Opcode opcode, std::string_view body);
  // Appends all that has been written.
  void take_output(Buffer& out);

  Result<void> feed(std::string_view bytes);
  // None until a whole one has been fed.
  Result<std::optional<Envelope>> read();

 private:
  void write_segment(std::string_view payload, bool self_contained);
  void end_segment();
  Result<bool> read_segment(std::string_view& bytes);

  bool in_segments_ = false;
  bool lz4_ = false;
  Buffer output_;
  Buffer open_segment_;
  std::string partial_segment_;
  std::string envelopes_;
  std::size_t consumed_ = 0;  // Of `envelopes_`.
};

}  // namespace rowferry::cql
