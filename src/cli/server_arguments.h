#pragma once

#include "cli/typed_arguments.h"

// The part of `interpret` for `serve`, `proxy` and `proxy-set`.
namespace rowferry::cli {

Result<void> interpret_serve(const Typed& typed, proxy::ServeSettings& serve);
Result<void> interpret_proxy(const Typed& typed, Arguments& arguments);
Result<void> interpret_proxy_set(Arguments& arguments);

}  // namespace rowferry::cli
