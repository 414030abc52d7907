#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "model/log.h"
#include "model/reader.h"
#include "model/selection.h"

namespace rowferry {

struct CatalogEntry {
  Table table;
  // Estimates, for sizing chunks and showing progress. They may be far off.
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};

struct Catalog {
  std::vector<CatalogEntry> entries;
  std::vector<TableName> excluded;  // They match a pattern to include, and one to exclude.
  LeftBehind left_behind;
};

// A snapshot sees every transaction up to `low`, none after `high`, and any of those between.
struct Window {
  Position low;
  Position high;
};

class SourceReader : public Reader {
 public:
  // Until it is closed, or another is opened, scans see the database as it is now. Needs a log.
  virtual Result<Window> open_snapshot() = 0;
  virtual Result<void> close_snapshot() = 0;
};

// A database to move. Safe to use from several threads.
class Source {
 public:
  virtual ~Source() = default;

  // Tells this server from another at the same address.
  virtual std::string identity() const = 0;

  // The chosen tables, without ids. Fails if one of them cannot be read.
  virtual Result<Catalog> catalog(const Selection& selection) = 0;

  // `stop` breaks off whatever the reader is waiting for.
  virtual Result<std::unique_ptr<SourceReader>> reader(std::stop_token stop) = 0;

  // Fails, with the cure, if there is no log or we may not read it. It lives as long as the source.
  virtual Result<Log*> log() = 0;
};

}  // namespace rowferry
