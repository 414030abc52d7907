#pragma once

#include "engine/progress.h"
#include "engine/settings.h"
#include "model/source.h"

// Which tables a command works on.
namespace rowferry {

// Those that the user names, or else the job's, or else all of the URL's database.
Result<Selection> selection_for_run(const Settings& settings, const JobState& state);

// What a later run without patterns should choose: everything that was asked for so far.
Selection remembered_selection(const Selection& earlier, const Selection& now,
                               const Catalog& chosen, Progress& progress);

// Warns of each pattern that matches nothing. Fails if no table is left.
Result<Catalog> read_chosen_tables(Source& source, const Selection& selection,
                                   const Settings& settings, Progress& progress);

void warn_of_unused_rules(const Catalog& catalog, const Settings& settings, Progress& progress);

// It borrows from the catalog.
using EntriesByName = std::map<TableName, const CatalogEntry*>;
EntriesByName entries_by_name(const Catalog& catalog);

}  // namespace rowferry
