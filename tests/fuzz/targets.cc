#include "tests/fuzz/targets.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "cli/alethech/records.h"
#include "cli/alethech/verify.h"
#include "cli/epiq/board.h"
#include "cli/mcp/drop_tools.h"
#include "lib/access/credentials.h"
#include "lib/access/key_ring.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/proto_json.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/catalog/package_sources.h"
#include "lib/config/dotenv.h"
#include "lib/crypto/crypto.h"
#include "lib/drop/note.h"
#include "lib/git/diff.h"
#include "lib/markdown/defuse.h"
#include "lib/mcp/http.h"
#include "lib/receipt/envelope.h"
#include "lib/receipt/receipt.h"
#include "lib/record/commit.h"
#include "lib/task/trail.h"
#include "lib/tlog/signed_note.h"
#include "lib/tlog/witness_request.h"
#include "services/executor/egress/request_reader.h"
#include "services/executor/policy/policy.h"
#include "services/executor/sandbox/docker_engine.h"
#include "services/executor/warden/frames.h"
#include "services/executor/warden/resolver.h"
#include "services/gateway/api/submit_json.h"
#include "services/gateway/config/config.h"
#include "services/planner/api/prose.h"
#include "services/planner/api/screening.h"
#include "services/planner/audit/rules.h"
#include "services/planner/relay/request_masker.h"
#include "services/planner/relay/wire.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"
#include "tests/support/task_writer.h"
#include "tests/support/test_ledger.h"
#include "tests/support/text_stream.h"

namespace agentvault::testing {
namespace {

void Require(bool holds,
             std::source_location at = std::source_location::current()) {
  if (!holds) Must(absl::InternalError("a promise is broken"), at);
}

// For a parser whose only promise is to return.
template <typename Parser>
auto Survives(Parser parse) {
  return [parse](const std::string& input) { parse(input).IgnoreError(); };
}

void FuzzJson(const std::string& input) {
  const absl::StatusOr<Json> value = ParseJson(input);
  if (!value.ok()) return;
  const std::string canonical = Must(CanonicalJson(*value));
  Require(Must(CanonicalJson(Must(ParseJson(canonical)))) == canonical);
}

void FuzzText(const std::string& input) {
  const std::string line = OneLine(input, 40);
  Require(IsUtf8(line) && std::ranges::none_of(line, absl::ascii_iscntrl));
  Require(IsUtf8(ToUtf8(input)) && IsUtf8(Printable(input)));
}

void FuzzCommit(const std::string& input) {
  v1::SignedCommit commit;
  commit.set_data(input);
  commit.set_signature(std::string(kSignatureSize, 0));
  const absl::StatusOr<Record> record = DecodeCommit(commit, 0);
  if (!record.ok()) return;
  // So the quick decoder takes nothing that the general one would refuse.
  Require(EncodeCommit(record->commit) == input);
  Trail().Add(*record).IgnoreError();
  KeyRing().Add(*record).IgnoreError();
}

// Whatever a server sends, it can be read, and then sent back.
void FuzzModelReply(const std::string& input) {
  for (const LlmApi api :
       {LlmApi::kChat, LlmApi::kResponses, LlmApi::kAnthropic}) {
    HttpResponse response = {
        .status = 200, .headers = {{"retry-after", input}}, .body = input};
    planner::AssembleStream(api, response);
    const planner::AssistantTurn turn =
        planner::ReadReply(api, response, "").answer.turn;
    planner::WrittenCall(turn.text, true).IgnoreError();
    planner::WireRequest::Of({"", {turn}}, {}, {api}, Masker()).Body();
  }
}

void FuzzChannel(const std::string& input) {
  warden::FrameReader frames;
  frames.Add(executor::StreamSplitter().Add(input));
  for (warden::Report report;
       frames.Next(report) == warden::FrameReader::Result::kMessage;) {
  }
}

void FuzzProxyRequest(const std::string& input) {
  TextStream stream(input);
  std::atomic<int64_t> room = 1000;
  executor::RequestReader reader(stream, room);
  while (const auto request = reader.Next().value_or(std::nullopt)) {
    for (const auto& [name, value] : request->headers) {
      Require((name + value).find_first_of("\r\n") == std::string::npos);
    }
    executor::CheckTarget(request->target).IgnoreError();
    executor::Origin::Parse(request->Header("host"), true).IgnoreError();
  }
}

void FuzzRelayedChat(const std::string& input) {
  const Json json = ParseJson(input).value_or(nullptr);
  if (const auto prompt = planner::ReadChatRequest(json); prompt.ok()) {
    for (const LlmApi api :
         {LlmApi::kChat, LlmApi::kResponses, LlmApi::kAnthropic})
      planner::WireRequest::Of(*prompt, {}, {api}, Masker()).Body();
  }
  if (Member(json, "choices").is_array()) planner::AsEventStream(json);
}

void FuzzAgentsRequest(const std::string& input) {
  const Json json = ParseJson(input).value_or(nullptr);
  for (const LlmApi api :
       {LlmApi::kChat, LlmApi::kResponses, LlmApi::kAnthropic}) {
    const planner::Adapter& adapter = planner::Adapter::For(api);
    if (!planner::ScreenRequest(adapter, json).ok()) continue;
    for (Json message : planner::ListOf(json, adapter.list_name()))
      adapter.Unmark(message);
    Json request = json;
    std::string body = input;
    planner::RequestMasker().Mask(adapter, request, body);
    Require(ParseJson(body).ok());
  }
}

void FuzzDnsQuery(const std::string& input) {
  const std::optional<warden::Question> question =
      warden::Question::Parse(input);
  Require(!question || question->end <= input.size());
}

FuzzTarget ReceiptTarget(const std::string& name, const TestLedger& ledger,
                         v1::ExportRequest request) {
  request.set_content(v1::CONTENT_PROPOSAL);
  const std::string seed = ledger.Export(request);
  return {name,
          [seed, options = ledger.Options(),
           scratch = std::make_shared<Scratch>()](const std::string& input) {
            const auto receipt =
                Receipt::Open(scratch->Write("receipt", input));
            if (!receipt.ok()) return;
            Require((*receipt)->Check(options).value_or(v1::Verdict()).ok() ==
                    (input == seed));
          },
          seed};
}

FuzzTarget AlethechTarget(const SigningKey& key) {
  const Json jwk = cli::alethech::ToJwk(key.public_key());
  const Json identity = {
      {"type", "Identity"},
      {"agent_id", "did:alethech:" + cli::alethech::Fingerprint(jwk)},
      {"public_key", jwk},
      {"key_id", "key-001"}};
  const auto store = std::make_shared<Scratch>();
  store->Write("identities/known.json", DumpJson(identity));
  return {"alethech",
          [store](const std::string& input) {
            for (const char* directory : {"identities", "commits", "evidence",
                                          "control_events", "migrations"}) {
              store->Write(Path(directory) / "input.json", input);
            }
            cli::alethech::VerifyStore(
                store->path(), "", store->Write("root_authority.json", input))
                .IgnoreError();
          },
          DumpJson(cli::alethech::SignRecord(
              cli::alethech::BodyOf(identity, "MemoryCommit"), key))};
}

std::vector<FuzzTarget> MakeTargets() {
  const TestLedger ledger;
  const SigningKey& key = ledger.keys().at(v1::ROLE_GATEWAY);
  const TaskWriter task = WholeTask(ledger.keys());
  ledger.Append(task.appends());
  v1::ExportRequest of_task;
  of_task.set_task_id(task.task_id());
  return {
      {"json", FuzzJson, R"({"a":[1.5e300,-0,"\ud83d\ude00\n",null],"é":{}})"},
      {"text", FuzzText, "a\x1b[0m\n中😀"},
      {"duration", Survives(ParseDuration), "1h30m"},
      {"commit", FuzzCommit, task.appends()[6].commit().data()},
      {"checkpoint", Survives(CheckpointNote::Parse), ledger.Latest().text},
      {"verifier_key", Survives([](const std::string& input) {
         return VerifierKey::Parse(input);
       }),
       VerifierKey{"log.invalid", key.public_key()}.ToString()},
      {"witness_request", Survives(WitnessRequest::Parse),
       WitnessRequest{1, {Sha256({""})}, ledger.Latest()}.ToString()},
      {"envelope", Survives(Envelope::Parse),
       Envelope::Sign("{}", key).ToLine()},
      {"pass", Survives(Pass::Open),
       Pass{.audience = "ledger", .expiry = 1}.Sign(key)},
      ReceiptTarget("task_receipt", ledger, of_task),
      ReceiptTarget("range_receipt", ledger, {}),
      AlethechTarget(key),
      {"dotenv", Survives([](const std::string& input) {
         return ParseDotenv(input, {});
       }),
       "export A=\"x\\\"\" # y\r\nB=~/${A}\n"},
      {"policy", Survives([](const std::string& input) {
         return executor::Policy::Parse(input, "policy.toml");
       }),
       "floor = [\"landlock\"]\n[profiles.a]\npids = 20\n[[patterns]]\nname = "
       "\"a\"\nregex = 'a+'\n"},
      {"note", Survives(SignedNote::Open),
       Must(SignedNote::Sign(
                Must(ParseJsonAs<v1::DropNote>(R"({"task":{"task":"a"}})")),
                key))
           .file},
      {"mcp",
       [](const std::string& input) {
         mcp::AnswerPost([](const char*) { return ""; }, input,
                         cli::DropTools("/nowhere"));
       },
       R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"drop_show","arguments":{"id":"a"},"_meta":{}}})"},
      {"epiq",
       [](const std::string& input) {
         cli::Board(absl::StrSplit(input, '\n')).Write("lock.node", {});
       },
       R"({"v":1,"id":["A",null],"add.issue":{"id":"I","rank":"7f"}})"
       "\n"
       R"({"v":1,"id":["B","A"],"move.node":{"id":"I","parent":"I"}})"},
      {"gateway_config", Survives([](const std::string& input) {
         return gateway::ParseConfig(input, "gateway.toml");
       }),
       "[[hosts]]\nurl = 'https://a.invalid'\n[[schedules]]\nname = 'a'\ntask "
       "= 'b'\ncron = '*/5 1-3 * jan mon'\n"},
      {"diff", [](const std::string& input) { Diff(input).Find("a", 1); },
       "--- a/a\n+++ \"b/\\141\"\n@@ -1,2 +1 @@\n-a\n b\n"},
      {"defuse", [](const std::string& input) { Defuse(input); },
       "@a\n/b ![c](d) fixes #1"},
      {"source_url", Survives(SourceUrl::Parse),
       "https://me:$T@a.invalid:8/b/"},
      {"submit", Survives(gateway::ParseSubmitJson),
       R"({"task":"a","context":"\udcff","command":["b"]})"},
      {"model_stream", FuzzModelReply,
       R"(data: {"choices":[{"delta":{"content":[{"type":"text"}],"tool_calls":[{"function":{"name":"a"}}]}}]}

data: {"type":"content_block_start","content_block":{"type":"tool_use"}}

data: {"type":"content_block_delta","delta":{"partial_json":"{}"}}

data: {"type":"message_stop"}

data: {"type":"response.completed","response":{"status":"completed","output":[{"type":"function_call"}]}}

data: [DONE])"},
      {"model_reply", FuzzModelReply,
       R"({"choices":[{"message":{"content":"<think></think>{\"name\":\"a\"}"}}]})"},
      {"proxy_request", FuzzProxyRequest,
       "POST /a%2fb HTTP/1.1\r\nHost: a.invalid:8\r\nTransfer-Encoding: "
       "chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"},
      {"relayed_chat", FuzzRelayedChat,
       R"({"messages":[{"content":[{"type":"text"}]}],"tools":[{"type":"function"}],"choices":[{"message":{"tool_calls":[{}]}}]})"},
      {"agents_request", FuzzAgentsRequest,
       R"({"messages":[{"role":"user","content":[{"type":"image","source":{"url":"data:"},"cache_control":{}},{"text":"DB_PASS=x7Kq2mZp9w"}]}],"tools":[{"type":"custom"}]})"},
      {"patch",
       [](const std::string& input) { planner::CheckByRules({}, input); },
       "diff --git a/a \"b/b\"\n@@ -1 +1 @@\n-a\n+https://a.invalid/\n"},
      {"channel", FuzzChannel, std::string("\1\0\0\0\0\0\0\6\0\0\0\2\n\0", 14)},
      {"dns_query", FuzzDnsQuery,
       std::string("\0\1\1\0\0\1\0\0\0\0\0\0\1a\7invalid\0\0\1\0\1", 27)},
  };
}

}  // namespace

const std::vector<FuzzTarget>& FuzzTargets() {
  static const std::vector<FuzzTarget> kTargets = MakeTargets();
  return kTargets;
}

}  // namespace agentvault::testing
