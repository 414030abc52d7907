#pragma once

#include "proxy/dual/hub.h"
#include "proxy/dual/mending/databases.h"

namespace rowferry::proxy {

// Sends writes to both sides, and keeps in the journal whatever may have left them unequal. For the
// server's thread.
class DualWrites {
 public:
  // It borrows both.
  DualWrites(Hub& hub, Databases& databases) : hub_(hub), databases_(databases) {}

  void run(Errand errand, Side::Done done);

 private:
  struct Write;
  using WriteRef = std::shared_ptr<Write>;
  // What has come of giving the other side a write's effect.
  enum class Carried : std::uint8_t {
    needless,  // The statement itself can be sent.
    surely,
    doubtfully,
  };

  void start(const WriteRef& write);
  void send(const WriteRef& write, Role role);
  std::optional<bool> edits_list(const Errand& errand) const;
  void follow(const WriteRef& write);
  Result<Carried> carry(const Errand& errand, Role from);
  void conclude(const WriteRef& write);
  void answer(Write& write, Reply reply);

  Hub& hub_;
  Databases& databases_;
  bool has_warned_ = false;  // Of a full journal.
  Workers carriers_{16};
};

}  // namespace rowferry::proxy
