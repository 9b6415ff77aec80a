#include "services/executor/planner_link.h"

#include <memory>
#include <mutex>

#include "agentvault/v1/planner.grpc.pb.h"
#include "lib/base/status.h"
#include "lib/config/settings.h"

namespace agentvault::executor {
namespace {

class PlannerLink {
 public:
  explicit PlannerLink(Replicas& planners) : planners_(planners) {}

  absl::Status Call(
      const v1::RelayCallRequest& request,
      const std::function<void(const v1::RelayCallResponse&)>& take,
      const std::stop_token& stop) {
    ASSIGN_OR_RETURN(const std::shared_ptr<const Peer> planner, Choose());
    const auto context = planner->NewContext(2 * kLongestModelCall);
    const std::stop_callback hang_up(stop, [&] { context->TryCancel(); });
    v1::Planner::Stub stub(planner->channel());
    const auto stream = stub.RelayCall(context.get(), request);
    for (v1::RelayCallResponse piece; stream->Read(&piece);) take(piece);
    absl::Status status = planner->ToStatus(*context, stream->Finish());
    if (absl::IsUnavailable(status) && !stop.stop_requested()) {
      const std::scoped_lock lock(mutex_);
      chosen_.reset();
    }
    return status;
  }

 private:
  absl::StatusOr<std::shared_ptr<const Peer>> Choose() {
    const std::scoped_lock lock(mutex_);
    if (chosen_ == nullptr) {
      ASSIGN_OR_RETURN(chosen_, planners_.Next());
    }
    return chosen_;
  }

  Replicas& planners_;
  std::mutex mutex_;
  std::shared_ptr<const Peer> chosen_;
};

}  // namespace

RelayCall ConnectRelay(Replicas& planners) {
  return std::bind_front(&PlannerLink::Call,
                         std::make_shared<PlannerLink>(planners));
}

}  // namespace agentvault::executor
