#include "services/planner/agent/proposal.h"

#include <algorithm>
#include <tuple>

#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/task/proposal.h"
#include "services/planner/agent/diff_parts.h"
#include "services/planner/agent/reports.h"

namespace agentvault::planner {

Decision Conclude(const History& history, const v1::Proposal& proposal,
                  const std::string& last_words) {
  const v1::Proposal reports = GatherReports(history);
  v1::Proposal added;
  for (const v1::Proposal& part : history.parts) Merge(part, added);
  Merge(proposal, added);
  if (!reports.summary().empty() && !added.summary().empty())
    added.set_summary(kModelsHeading + added.summary());
  if (!reports.title().empty()) added.clear_title();

  v1::Proposal whole;
  whole.set_cut_short(proposal.cut_short());
  if (!whole.cut_short().empty())
    whole.set_summary("Stopped early: " + whole.cut_short() + ".");
  Merge(reports, whole);
  Merge(added, whole);
  AddParagraph(last_words, whole);
  whole.mutable_skipped()->MergeFrom(history.settings.not_fetched());
  whole.mutable_held_back()->MergeFrom(history.memory.withheld());
  if (history.prompt_was_cut) {
    AddGap(v1::Gap::REASON_LIMIT,
           "The model's server cut the prompt short. Set "
           "AGENT_VAULT_LLM_CONTEXT_TOKENS to its real context size.",
           whole);
  }
  auto& findings = *whole.mutable_findings();
  std::stable_sort(findings.pointer_begin(), findings.pointer_end(),
                   [](const v1::Finding* a, const v1::Finding* b) {
                     return std::tuple(b->has_reproduction(), b->severity(),
                                       a->path(), a->line()) <
                            std::tuple(a->has_reproduction(), a->severity(),
                                       b->path(), b->line());
                   });
  return {v1::Move::kFinish, ToStoredJson(whole)};
}

Decision CutShort(const History& history, const Stop& stop,
                  v1::Proposal account) {
  constexpr size_t kMaxWordsBytes = 8000;
  if (account.summary().empty()) {
    account = history.withdrawn;
    if (!account.summary().empty()) {
      account.set_summary(
          "The model's account from before its patch was sent back, since a "
          "check failed:\n\n" +
          account.summary());
    }
    for (const auto& [heading, text] :
         {std::pair("The model's notes, from part of the way:\n\n",
                    &history.notes),
          std::pair("The model's last words:\n\n", &history.last_words)}) {
      if (!text->empty())
        AddParagraph(heading + Abridge(*text, kMaxWordsBytes), account);
    }
  }
  if (history.restarted) {
    account.add_skipped(
        "The executor lost the task's files, and the changes made until then.");
  }
  account.set_cut_short(stop.message);
  const std::string left =
      history.diff
          ? "The model did not finish the diff from " +
                DiffPart::Of(*history.diff, history.part_start, 0).first_path +
                " on"
          : "Whatever the task had left to do was not done";
  AddGap(stop.reason, left + ": " + stop.message + ".", account);
  return Conclude(history, account);
}

}  // namespace agentvault::planner
