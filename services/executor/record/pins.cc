#include "services/executor/record/pins.h"

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/catalog/added_repos.h"
#include "lib/catalog/agents.h"

namespace agentvault::executor {

absl::Status Pins::Refresh() {
  const auto add = [this](const Record& record) {
    const v1::Pin& pin = record.commit.pin();
    Pinned& pinned = pinned_[pin.name()];
    pinned.hash = pin.hash();
    pinned.commit = record.id;
    pinned.definition = pin.definition();
    pinned.was_shipped = pin.reason() == v1::Pin::REASON_SHIPPED;
    if (pinned.was_shipped) pinned.ever_shipped.insert(pin.hash());
    next_position_ = record.position + 1;
    return absl::OkStatus();
  };
  return ReadTopic(ledger_, "pins", add, next_position_);
}

absl::Status Pins::Append(const Pinnable& pinnable, v1::Pin::Reason reason,
                          const std::string& admin) {
  Draft draft;
  v1::Pin& pin = *draft.commit().mutable_pin();
  pin.set_name(pinnable.name);
  pin.set_hash(pinnable.hash);
  if (!pinnable.definition.empty()) {
    *pin.mutable_definition() = draft.AddBlob(pinnable.definition);
  }
  pin.set_reason(reason);
  pin.set_accepted_by(admin);
  RETURN_IF_ERROR(
      ledger_.Append(std::move(draft).Sign(key_.Current())).status());
  return Refresh();
}

absl::Status Pins::PinShipped(const Pinnable& shipped) {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(Refresh());
  Pinned& pinned = pinned_[shipped.name];
  pinned.shipped_here = shipped.hash;
  if (pinned.was_shipped ? pinned.hash == shipped.hash
                         : pinned.ever_shipped.contains(shipped.hash)) {
    return absl::OkStatus();
  }
  // The operator's file still replaces the built-in tool after an upgrade.
  if (shipped.name.starts_with("tool/") && !pinned.hash.empty() &&
      pinned.hash != shipped.hash &&
      !pinned.ever_shipped.contains(pinned.hash)) {
    return absl::OkStatus();
  }
  return Append(shipped, v1::Pin::REASON_SHIPPED);
}

absl::Status Pins::PinFirstUse(const Pinnable& actual) {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(Refresh());
  if (!pinned_[actual.name].hash.empty()) return absl::OkStatus();
  return Append(actual, v1::Pin::REASON_FIRST_USE);
}

absl::StatusOr<std::string> Pins::Accept(const Pinnable& actual,
                                         const std::string& admin) {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(Refresh());
  if (pinned_[actual.name].hash != actual.hash) {
    RETURN_IF_ERROR(Append(actual, v1::Pin::REASON_ACCEPTED, admin));
  }
  return pinned_[actual.name].commit;
}

absl::StatusOr<std::string> Pins::PinnedHash(const Pinnable& actual) {
  const std::scoped_lock lock(mutex_);
  const Pinned& pinned = pinned_[actual.name];
  if (pinned.hash != actual.hash) RETURN_IF_ERROR(Refresh());
  return pinned.was_shipped && pinned.shipped_here == actual.hash ? actual.hash
                                                                  : pinned.hash;
}

template <typename Added>
absl::StatusOr<std::optional<Added>> Pins::FindAdded(
    const std::string& pin_name) {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(Refresh());
  const auto pinned = pinned_.find(pin_name);
  if (pinned == pinned_.end()) return std::nullopt;
  ASSIGN_OR_RETURN(const std::string text,
                   ReadBlob(ledger_, "", pinned->second.definition));
  ASSIGN_OR_RETURN(Added added, ParseJsonAs<Added>(text));
  if (added.removed()) return std::nullopt;
  return added;
}

absl::StatusOr<std::optional<v1::AddedRepo>> Pins::FindRepo(
    const std::string& repo) {
  return FindAdded<v1::AddedRepo>(RepoPinName(repo));
}

absl::StatusOr<std::optional<v1::AddedAgent>> Pins::FindAgent(
    const std::string& name) {
  return FindAdded<v1::AddedAgent>(AgentPinName(name));
}

}  // namespace agentvault::executor
