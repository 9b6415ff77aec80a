#include "services/gateway/peers/placement.h"

#include <algorithm>
#include <future>
#include <random>
#include <tuple>
#include <vector>

#include "agentvault/v1/executor.grpc.pb.h"
#include "lib/base/log.h"

namespace agentvault::gateway {
namespace {

// Moving costs the task all its work, so a silent executor is waited for.
constexpr std::chrono::seconds kPatience{10};

struct Answer {
  std::shared_ptr<const Peer> executor;
  absl::StatusOr<v1::Room> room;
};

std::vector<Answer> AskAll(const Replicas::List& executors,
                           const std::string& task_id) {
  v1::GetRoomRequest request;
  request.set_task_id(task_id);
  std::vector<std::future<Answer>> calls;
  for (const std::shared_ptr<const Peer>& executor : executors) {
    calls.push_back(std::async(std::launch::async, [&request, executor] {
      v1::Executor::Stub stub(executor->channel());
      return Answer{executor, executor->Call(stub, &v1::Executor::Stub::GetRoom,
                                             request, std::chrono::seconds(3))};
    }));
  }
  std::vector<Answer> answers;
  answers.reserve(calls.size());
  for (std::future<Answer>& call : calls) answers.push_back(call.get());
  return answers;
}

}  // namespace

absl::Status Place(Replicas& executors, const std::string& task_id,
                   Placement& placement) {
  const std::shared_ptr<const Peer> old = placement.executor;
  if (old && !placement.failing_since) return absl::OkStatus();
  Replicas::List all = executors.All();
  // One that drains has left DNS, and still serves its tasks.
  if (old && std::ranges::count(all, old) == 0) all.push_back(old);
  if (all.size() <= 1) {
    ASSIGN_OR_RETURN(placement.executor,
                     all.empty() ? executors.Next() : all.front());
    return absl::OkStatus();
  }

  // So that tasks which come together do not all choose alike.
  std::ranges::shuffle(all, std::random_device());
  const std::vector<Answer> answers = AskAll(all, task_id);
  const Answer& best =
      *std::ranges::min_element(answers, {}, [&old](const Answer& answer) {
        const v1::Room room = answer.room.value_or(v1::Room());
        return std::tuple(!answer.room.ok(), !room.holds_task(),
                          !room.takes_tasks(), answer.executor == old,
                          room.tasks());
      });
  RETURN_IF_ERROR(best.room.status());
  if (old && Clock::now() <
                 placement.failing_since.value_or(Clock::now()) + kPatience) {
    RETURN_IF_ERROR(
        std::ranges::find(answers, old, &Answer::executor)->room.status());
  }
  if (best.executor != old) {
    LogInfo("placed a task",
            {{"task_id", task_id},
             {"executor", best.executor->address().ToString()}});
    placement = {best.executor, std::nullopt};
  }
  return absl::OkStatus();
}

}  // namespace agentvault::gateway
