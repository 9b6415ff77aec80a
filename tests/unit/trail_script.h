// Builds trails from a short notation, with no signatures and no database.
// "submit claim call intent" is a task whose first step is about to start.

#ifndef TESTS_UNIT_TRAIL_SCRIPT_H_
#define TESTS_UNIT_TRAIL_SCRIPT_H_

#include <map>
#include <ranges>
#include <string>
#include <utility>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/proto_json.h"
#include "lib/task/trail.h"
#include "tests/support/must.h"

namespace agentvault::testing {

struct TrailAction {
  TrailAction(const char* cited, const char* json)
      : parents(cited), commit(Must(ParseJsonAs<v1::Commit>(json))) {}

  std::string parents;  // See SetParents.
  v1::Commit commit;
};

// Every kind of commit that a task can have, by its name in a script.
inline const std::map<std::string, TrailAction>& TrailActions() {
  // clang-format off
  static const std::map<std::string, TrailAction> kActions = {
    {"submit",         {"", R"({"submission":{"chore":{},"source":{}}})"}},
    {"submit_no_repo", {"", R"({"submission":{"chore":{}}})"}},
    {"exec",           {"", R"({"submission":{"command":{}}})"}},
    {"claim",          {"head", R"({"claim":{}})"}},
    {"cancel",         {"submission", R"({"cancellation":{}})"}},
    {"restart",        {"head", R"({"restart":{}})"}},
    {"ask",            {"cause", R"({"model_request":{}})"}},
    {"step_asks",      {"step_intent", R"({"model_request":{}})"}},
    {"reply",          {"model_request", R"({"model_reply":{}})"}},
    {"plan",           {"cause", R"({"move":{"mode":"mock","plan":{}}})"}},
    {"call",           {"cause", R"({"move":{"mode":"mock","call":{}}})"}},
    {"model_call",     {"cause model_reply", R"({"move":{"mode":"model","call":{}}})"}},
    {"second_call",    {"cause model_reply", R"({"move":{"mode":"model","call":{},"call_index":1}})"}},
    {"summary",        {"cause", R"({"move":{"mode":"mock","summary":{}}})"}},
    {"finish",         {"cause", R"({"move":{"mode":"mock","finish":{"hash":"f"}}})"}},
    {"give_up",        {"cause", R"({"move":{"mode":"mock","give_up":{}}})"}},
    {"unusable",       {"cause", R"({"move":{"mode":"mock","unusable":{}}})"}},
    {"intent",         {"head move", R"({"step_intent":{}})"}},
    {"exec_intent",    {"head submission", R"({"step_intent":{}})"}},
    {"start",          {"step_intent", R"({"step_start":{}})"}},
    {"block",          {"step_intent", R"({"evidence":{"class":"time_bomb"}})"}},
    {"send",           {"step_intent", R"({"egress_request":{}})"}},
    {"result",         {"step_intent", R"({"step_result":{"outcome":"exited","patch":{"hash":"p"}}})"}},
    {"exit_1",         {"step_intent", R"({"step_result":{"outcome":"exited","exit_code":1,"patch":{"hash":"p"}}})"}},
    {"lost",           {"step_intent", R"({"step_result":{"outcome":"sandbox_lost"}})"}},
    {"interrupt",      {"head step_intent", R"({"interruption":{}})"}},
    {"audit",          {"cause", R"({"audit":{"verdict":"no_concerns"}})"}},
    {"model_audit",    {"cause model_reply", R"({"audit":{"verdict":"warn"}})"}},
    {"hold",           {"cause", R"({"audit":{"verdict":"hold"}})"}},
    {"propose_text",   {"head move audit", R"({"proposal":{"content":{"hash":"f"}}})"}},
    {"propose_no_patch", {"head move audit", R"({"proposal":{"content":{"hash":"f"},"patch_error":{}}})"}},
    {"propose",        {"head move audit", R"({"proposal":{"content":{"hash":"f"},"change":{"content":{},"tree":"t"}}})"}},
    {"approve",        {"head proposal", R"({"approval":{"change":{"content":{},"tree":"t"}}})"}},
    {"override",       {"head proposal", R"({"approval":{"change":{"content":{},"tree":"t"},"overrides_hold":true}})"}},
    {"reject",         {"head proposal", R"({"rejection":{}})"}},
    {"publish",        {"head approval", R"({"publication":{"change":{"content":{},"tree":"t"}}})"}},
    {"published",      {"head publication", R"({"publication_result":{"outcome":"published"}})"}},
    {"duplicate",      {"head publication", R"({"publication_result":{"outcome":"duplicate"}})"}},
    {"stale",          {"head publication", R"({"publication_result":{"outcome":"stale"}})"}},
    {"push_failed",    {"head publication", R"({"publication_result":{"outcome":"failed"}})"}},
    {"done",           {"head", R"({"seal":{"state":"done"}})"}},
    {"failed",         {"head", R"({"seal":{"state":"failed"}})"}},
    {"cancelled",      {"head", R"({"seal":{"state":"cancelled"}})"}},
    {"rejected",       {"head", R"({"seal":{"state":"rejected"}})"}},
    {"submit_agent",   {"", R"({"submission":{"chore":{},"agent":{}}})"}},
    {"programs",       {"step_intent", R"({"programs":{"count":2}})"}},
    {"erase",          {"", R"({"erasure":{}})"}},
  };
  // clang-format on
  return kActions;
}

// Those of a task that has checks, or a coding agent.
inline const std::map<std::string, TrailAction>& CheckActions() {
  // clang-format off
  static const std::map<std::string, TrailAction> kActions = {
    {"submit_checked", {"", R"({"submission":{"chore":{},"source":{"setup":{}}}})"}},
    {"exec_checked",   {"", R"({"submission":{"command":{},"source":{"setup":{}}}})"}},
    {"agent_job",      {"head submission", R"({"step_intent":{"job":{"kind":"install","tree":"agent"}}})"}},
    {"base_job",       {"head submission", R"({"step_intent":{"job":{"kind":"plan","tree":"base"}}})"}},
    {"patch_job",      {"head step_result", R"({"step_intent":{"job":{"kind":"check","tree":"patched","check":1}}})"}},
    {"base_block",     {"step_intent", R"({"evidence":{"class":"time_bomb","on_base":true}})"}},
    {"checked",        {"step_intent", R"({"step_result":{"outcome":"exited","job":{"tree":"t"}}})"}},
    {"rework",         {"cause", R"({"move":{"mode":"fixed","rework":{}}})"}},
    {"propose_checked", {"head move audit", R"({"proposal":{"content":{"hash":"f"},"change":{"content":{},"tree":"t"}}})"}},
  };
  // clang-format on
  return kActions;
}

// `name` is "head", "cause", or a kind of commit, which means the latest of
// that kind. "move~" is the move before the latest.
inline std::string IdIn(const Trail& trail, absl::string_view name) {
  if (trail.empty()) return "absent";
  if (name == "head") return trail.head().id;
  if (name == "cause") return trail.cause().id;
  bool skip = absl::ConsumeSuffix(&name, "~");
  const auto* kind =
      v1::Commit::descriptor()->FindFieldByName(std::string(name));
  for (const Record& record : trail.records() | std::views::reverse) {
    if (record.commit.body_case() == kind->number() &&
        !std::exchange(skip, false)) {
      return record.id;
    }
  }
  return "absent";
}

inline void SetParents(const Trail& trail, absl::string_view names,
                       v1::Commit& commit) {
  commit.clear_parents();
  for (const absl::string_view name :
       absl::StrSplit(names, ' ', absl::SkipEmpty())) {
    commit.add_parents(IdIn(trail, name));
  }
}

// The commit that a correct service would write for the action, if it were
// allowed.
inline v1::Commit NextCommit(const Trail& trail, const std::string& name) {
  const TrailAction& action =
      (CheckActions().contains(name) ? CheckActions() : TrailActions())
          .at(name);
  v1::Commit commit = action.commit;
  SetParents(trail, action.parents, commit);
  if (commit.has_step_intent()) {
    commit.mutable_step_intent()->set_number(trail.steps().size() + 1);
  } else if (commit.has_programs() && !trail.steps().empty()) {
    commit.mutable_programs()->set_earlier(trail.steps().back().programs);
  } else if (commit.has_step_result() && !trail.steps().empty()) {
    commit.mutable_step_result()->set_programs(trail.steps().back().programs);
    for (const Record* block : trail.steps().back().evidence) {
      commit.mutable_step_result()->add_evidence()->set_commit(block->id);
    }
  } else if (commit.has_proposal() && !commit.proposal().has_patch_error() &&
             trail.patch_step() != nullptr) {
    commit.mutable_proposal()->mutable_patch()->set_hash("p");
  } else if (commit.has_approval()) {
    commit.mutable_approval()->set_blocks_acknowledged(
        trail.blocks_to_acknowledge());
  } else if (commit.has_seal()) {
    commit.mutable_seal()->MergeFrom(trail.NextSeal());
  }
  if (name == "propose_checked") {
    commit.mutable_proposal()->mutable_change()->set_checks(
        trail.ChecksDigest());
  } else if (commit.has_approval()) {
    commit.mutable_approval()->mutable_change()->set_checks(
        trail.ChecksDigest());
  }
  return commit;
}

inline absl::Status AddCommit(Trail& trail, v1::Commit commit) {
  const size_t position = trail.records().size();
  return trail.Add(
      {absl::StrCat("commit-", position), position, std::move(commit)});
}

inline absl::StatusOr<Trail> RunScript(absl::string_view script) {
  Trail trail;
  for (const absl::string_view name :
       absl::StrSplit(script, ' ', absl::SkipEmpty())) {
    RETURN_IF_ERROR(
        Annotate(AddCommit(trail, NextCommit(trail, std::string(name))), name));
  }
  return trail;
}

}  // namespace agentvault::testing

#endif  // TESTS_UNIT_TRAIL_SCRIPT_H_
