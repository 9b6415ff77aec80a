#include "lib/task/blocks.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_replace.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault {
namespace {

template <typename BlobReader>
absl::StatusOr<v1::Block> MakeBlock(const Record& record,
                                    const BlobReader& read) {
  const v1::Evidence& evidence = record.commit.evidence();
  ASSIGN_OR_RETURN(const std::string target, read(evidence.target()));
  ASSIGN_OR_RETURN(const std::string process, read(evidence.process()));
  ASSIGN_OR_RETURN(const std::string detail, read(evidence.detail()));
  ASSIGN_OR_RETURN(const std::string remedy, read(evidence.remedy()));
  v1::Block block;
  block.set_class_(evidence.class_());
  block.set_source(evidence.source());
  block.set_count(evidence.count());
  block.set_action(evidence.action());
  block.set_call(evidence.call());
  block.set_target(ToUtf8(target));
  block.set_process(ToUtf8(process));
  block.set_detail(ToUtf8(detail));
  block.set_remedy(ToUtf8(remedy));
  block.set_on_base(evidence.on_base());
  block.set_commit(record.id);
  block.set_task_id(record.commit.task());
  block.set_time(record.commit.time());
  return block;
}

}  // namespace

absl::StatusOr<v1::Block> ReadBlock(LedgerApi& ledger, const Record& evidence) {
  return MakeBlock(evidence, [&](const v1::BlobRef& blob) {
    return ReadBlob(ledger, evidence.commit.task(), blob);
  });
}

absl::StatusOr<std::vector<v1::Block>> ReadBlocks(TaskReader& task,
                                                  const StepRecords& step) {
  const auto read = [&](const v1::BlobRef& blob) { return task.Blob(blob); };
  std::vector<v1::BlobRef> blobs;
  for (const Record* evidence : step.evidence) {
    std::ranges::move(BlobsOf(evidence->commit), std::back_inserter(blobs));
  }
  task.ReadAhead(blobs);
  std::vector<v1::Block> blocks;
  for (const Record* evidence : step.evidence) {
    ASSIGN_OR_RETURN(v1::Block block, MakeBlock(*evidence, read));
    block.set_step(step.intent->commit.step_intent().number());
    if (step.result != nullptr) {
      const auto index = static_cast<int>(blocks.size());
      block.set_count(
          step.result->commit.step_result().evidence(index).count());
    }
    blocks.push_back(std::move(block));
  }
  return blocks;
}

bool IsNewBlock(const v1::Commit& commit) {
  return commit.has_evidence() && !commit.evidence().on_base();
}

uint64_t CountNewBlocks(const v1::Task& task) {
  return std::ranges::count(task.blocks(), false, &v1::Block::on_base);
}

std::string DescribeAttempt(const v1::Block& block) {
  // A target must not be able to pass for the fields that follow it in a row.
  return absl::StrReplaceAll(
      OneLine(absl::StrCat(block.action(), " ", block.target()), 400),
      {{"—", "\\u{2014}"}});
}

std::string FormatRow(const v1::Block& block) {
  return absl::StrCat(
      block.time().substr(0, 10), " ", block.time().substr(11, 5),
      block.on_base() ? " — a step" : " — agent", " tried to ",
      DescribeAttempt(block), " — ",
      block.source() == v1::BLOCK_SOURCE_KERNEL ? "sandbox"
                                                : NameOf(block.source()),
      " blocked", block.on_base() ? ", as in the repository's own checks" : "",
      " — evidence signed ", block.commit(), " (task ",
      block.task_id().substr(0, 8), ")");
}

}  // namespace agentvault
