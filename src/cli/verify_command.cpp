#include "cli/commands.h"
#include "cli/differences.h"
#include "cli/display.h"
#include "cli/failure.h"
#include "cli/layout.h"
#include "engine/verify/verify.h"
#include "model/text.h"

namespace rowferry::cli {
namespace {

using Verdicts = std::vector<TableVerdict>;

TableVerdict total_of(const Verdicts& verdicts) {
  TableVerdict total;
  for (const TableVerdict& verdict : verdicts) {
    total.source_rows += verdict.source_rows;
    total.differences += verdict.differences;
    total.rejected += verdict.rejected;
    total.expired += verdict.expired;
    total.mended += verdict.mended;
    for (const std::string& column : verdict.unchecked)
      total.unchecked.push_back(verdict.name + "." + column);
  }
  return total;
}

bool is_equal(const TableVerdict& verdict) {
  return verdict.differences == 0 && verdict.rejected == 0;
}

std::string closing_table(const Verdicts& verdicts) {
  std::vector<std::vector<std::string>> rows{
      {"Table", "Source rows", "Target rows", "Differences", "Rejected"}};
  for (const TableVerdict& each : verdicts) {
    rows.push_back({each.name, count(each.source_rows), count(each.target_rows),
                    count(each.differences), count(each.rejected)});
  }
  const TableVerdict total = total_of(verdicts);
  const std::string scope =
      count(total.source_rows, "row") + " of " + count(verdicts.size(), "table");
  std::string outcome = "Equal: " + scope;
  if (total.rejected > 0)
    outcome = "Equal but for " + count(total.rejected, "rejected row") + ", in " + scope;
  if (total.differences > 0)
    outcome = "Not equal: " + count(total.differences, "difference") + " in " + scope;
  if (total.expired > 0)
    outcome += ". Cells that have expired were passed over in " + count(total.expired, "row");
  if (total.mended > 0) outcome += ". Rules have changed " + count(total.mended, "value");
  if (!total.unchecked.empty())
    outcome +=
        ".\nUnchecked, as they have an expression: " + printable(joined(total.unchecked, ", "));
  return (total.differences > 0 ? "\n" : "") + table(rows, 1) + "\n" + outcome + ".\n";
}

Json closing_json(const Verdicts& verdicts) {
  Json tables = Json::array();
  for (const TableVerdict& each : verdicts) {
    tables.push_back({{"name", each.name},
                      {"source_rows", each.source_rows},
                      {"target_rows", each.target_rows},
                      {"differences", each.differences},
                      {"rejected", each.rejected},
                      {"expired", each.expired},
                      {"changed_by_rules", each.mended},
                      {"unchecked", each.unchecked}});
  }
  return {{"tables", tables}, {"equal", is_equal(total_of(verdicts))}};
}

}  // namespace

int run_verify(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  // There may be more differences than memory holds, so the JSON object is written as they come.
  if (arguments.json) print(R"({"differences":[)");
  const Result<Verdicts> verdicts = [&] {
    Progress progress;
    Display display(progress);
    const char* separator = "\n";
    const DifferenceSink sink = [&](const Difference& difference) {
      display.print_result(arguments.json
                               ? std::exchange(separator, ",\n") + to_text(to_json(difference))
                               : describe(difference));
    };
    return verify_database(invocation.connect,
                           {arguments.settings, progress, invocation.spool, sink}, invocation.stop);
  }();
  if (arguments.json) {
    const Json rest =
        verdicts ? closing_json(*verdicts) : Json{{"error", to_json(verdicts.error())}};
    print("]," + to_text(rest).substr(1) + "\n");
  } else if (verdicts) {
    print(closing_table(*verdicts));
  }
  if (!verdicts) return report_failure(verdicts.error(), false);
  return is_equal(total_of(*verdicts)) ? exit_success : exit_not_equal;
}

}  // namespace rowferry::cli
