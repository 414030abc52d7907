#pragma once

#include "engine/progress.h"
#include "engine/settings.h"

namespace rowferry {

// A source's tables as another system would have them, with no server of that system to ask.
struct Translation {
  std::vector<TablePlan> plans;
  std::vector<Error> obstacles;  // Of the tables that it cannot have, which have no plan.
  LeftBehind left_behind;
};

Result<Translation> translate(const Catalog& catalog, const Dialect& dialect,
                              const Settings& settings, Progress& progress);

// Keeps the tables of a file's catalog that the settings choose. Fails if none is left.
Result<Catalog> chosen_from_file(Catalog catalog, const Settings& settings, Progress& progress);

}  // namespace rowferry
