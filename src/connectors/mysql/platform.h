#pragma once

#include "connectors/mysql/server.h"

namespace rowferry::mysql {

// Who runs the server. A hosted one takes no SET GLOBAL, so each has its own way to change a
// setting. Words in capitals in a command are for the user to fill in.
struct Platform {
  enum class Host : std::uint8_t { self, rds, aurora, azure, cloud_sql };

  // By its name on the command line, or else by what the server shows.
  static Result<Platform> of(Server& server, std::string_view name = "");

  bool is_amazon() const { return host == Host::rds || host == Host::aurora; }

  std::string set(std::string_view variable, std::string_view value,
                  bool needs_restart = false) const;
  std::string turn_log_on() const;
  std::string keep_log_for_a_week(std::string_view variable) const;

  Host host = Host::self;
};

}  // namespace rowferry::mysql
