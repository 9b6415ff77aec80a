#ifndef SERVICES_EXECUTOR_WARDEN_TALLY_H_
#define SERVICES_EXECUTOR_WARDEN_TALLY_H_

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "services/executor/warden/verdict.h"
#include "services/executor/warden/warden.pb.h"

namespace agentvault::warden {

// Folds repeats into a count, and caps each class by itself, so that a flood of
// one cannot crowd out another.
class Tally {
 public:
  explicit Tally(uint32_t rows_per_class) : rows_per_class_(rows_per_class) {}

  // Reports it at once if it is new. `process` is a command line.
  void Add(const Refusal& refusal, const std::string& call = "",
           const std::string& process = "", uint64_t count = 1);
  bool Has(const Refusal& refusal) const;
  void AddProbe(const std::string& probe) {
    ++(*totals_.mutable_probes())[probe];
  }

  // With the counts filled in.
  const Finished& totals() const { return totals_; }

 private:
  using Key = std::tuple<std::string, std::string, std::string>;

  uint32_t rows_per_class_;
  std::map<Key, int> indexes_;
  std::map<std::string, uint32_t> rows_by_class_;
  Finished totals_;
};

}  // namespace agentvault::warden

#endif  // SERVICES_EXECUTOR_WARDEN_TALLY_H_
