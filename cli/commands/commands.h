// One function for each command. main.cc has their help texts.

#ifndef CLI_COMMANDS_COMMANDS_H_
#define CLI_COMMANDS_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agentvault/v1/gateway.pb.h"
#include "cli/audit/scope.h"
#include "cli/console.h"

namespace agentvault::cli {

// up.cc
struct UpOptions {
  bool detach = false;
  std::optional<int> port;
};
// Each of `keys` is "ROLE=FILE".
Exit Init(const Invocation& invocation, const std::vector<std::string>& keys);
Exit Up(const Invocation& invocation, const UpOptions& options);
Exit Down(const Invocation& invocation);
// For the scripts: NAME=value, a line each.
Exit ShowImageSettings(const Invocation& invocation);

// submit.cc
struct SubmitOptions {
  std::string task;
  std::vector<std::string> command;
  std::string context_file;
  std::string chore;
  std::string repo;
  std::string base;
  std::string head;
  std::string fail_on;
  std::string timeout;
  bool wait = false;
};
absl::StatusOr<v1::SubmitRequest> MakeRequest(const SubmitOptions& options);
Exit Submit(const Invocation& invocation, const SubmitOptions& options);
Exit Rerun(const Invocation& invocation, const std::string& id, bool wait);
Exit Exec(const Invocation& invocation, const SubmitOptions& options);

// tasks.cc
struct ListOptions {
  std::string state;
  std::string since;
  uint32_t limit = 50;
};
Exit Status(const Invocation& invocation, const std::string& id, bool wait);
Exit List(const Invocation& invocation, const ListOptions& options);
Exit Cancel(const Invocation& invocation, const std::string& id);

// erase.cc
Exit Erase(const Invocation& invocation, const std::string& id,
           const std::vector<std::string>& blobs, bool confirmed);

// gate.cc
struct ApproveFlags {
  std::string id;
  std::string note;
  std::optional<std::string> title;
  std::string summary_file;
  std::vector<uint32_t> dropped;
  // Each is "NUMBER=TEXT".
  std::vector<std::string> reworded;
  std::string key;
  std::string digest;
  bool acknowledge_blocks = false;
  bool override_hold = false;
  bool dry_run = false;
  bool yes = false;
};
Exit Approve(const Invocation& invocation, const ApproveFlags& flags);
Exit Reject(const Invocation& invocation, const std::string& id,
            const std::string& note);

// drop.cc
struct DropFlags {
  std::string folder;
  // For init.
  std::string remote;
  std::string ledger;
  std::string token_file;
  // For send.
  SubmitOptions task;
  std::string draft;
  bool is_comment = false;
  // For show, approve and release, and what a comment is about.
  ApproveFlags decision;
  bool rejects = false;
  std::string out;
  uint32_t limit = 50;
};
Path DropFolder(const Invocation& invocation, const std::string& given);
Exit DropInit(const Invocation& invocation, const DropFlags& flags);
Exit DropSend(const Invocation& invocation, const DropFlags& flags);
Exit DropDiscard(const Invocation& invocation, const DropFlags& flags);
Exit DropList(const Invocation& invocation, const DropFlags& flags);
Exit DropShow(const Invocation& invocation, const DropFlags& flags);
Exit DropApprove(const Invocation& invocation, const DropFlags& flags);
Exit DropRelease(const Invocation& invocation, const DropFlags& flags);
Exit DropSync(const Invocation& invocation, const DropFlags& flags);
Exit DropEpiq(const Invocation& invocation, const DropFlags& flags);

// mcp.cc
Exit ServeMcp(const Invocation& invocation);
Exit ServeDropMcp(const Invocation& invocation, const std::string& folder);

// report.cc
struct ReportFlags {
  uint32_t nights_ago = 0;
  std::string format = "text";
};
Exit Report(const Invocation& invocation, const ReportFlags& flags);
Exit OpenPage(const Invocation& invocation);

// osv.cc
Exit LoadAdvisories(const Invocation& invocation,
                    const std::vector<std::string>& sources);

// log.cc
Exit LogBlocks(const Invocation& invocation, uint32_t limit);
Exit LogTask(const Invocation& invocation, const std::string& id,
             bool with_content);

// verify.cc
struct VerifyFlags {
  ScopeFlags scope;
  bool quick = false;
  std::string key;
  std::string bundle;
  std::string checkpoint;
  std::vector<std::string> witnesses;
  std::string accept_loss;
  std::string repo;
};
Exit VerifyLedger(const Invocation& invocation, const VerifyFlags& flags);
Exit ShowCheckpoint(const Invocation& invocation, const std::string& witness);

// export.cc
struct ExportFlags {
  ScopeFlags scope;
  std::string out;
  std::string format = "bundle";
  std::string content = "none";
};
Exit Export(const Invocation& invocation, const ExportFlags& flags);

// keys.cc
struct KeyFlags {
  std::vector<std::string> names;  // Roles, or a key.
  std::string pem;
  std::string approver;
  std::string root;
};
Exit ShowPublicKey(const Invocation& invocation, bool of_log);
Exit ListKeys(const Invocation& invocation);
Exit RotateKeys(const Invocation& invocation, const KeyFlags& flags);
Exit GrantKey(const Invocation& invocation, const KeyFlags& flags);
Exit RetireKey(const Invocation& invocation, const KeyFlags& flags,
               bool revoked);
Exit Reconcile(const Invocation& invocation, const KeyFlags& flags);

// backup.cc
Exit Backup(const Invocation& invocation, const std::string& directory);
Exit Restore(const Invocation& invocation, const std::string& directory,
             const std::string& checkpoint);
Exit Reopen(const Invocation& invocation, const std::string& root_file,
            bool confirmed);

// witness.cc
struct WitnessFlags {
  std::vector<std::string> logs;
  std::string listen = "127.0.0.1:8020";
  std::string name;
  bool print_key = false;
};
Exit RunWitness(const Invocation& invocation, const WitnessFlags& flags);

// tokens.cc
struct TokenFlags {
  std::string name;
  std::vector<std::string> roles;
  std::vector<std::string> repos;
  std::vector<std::string> chores;
};
Exit CreateToken(const Invocation& invocation, const TokenFlags& flags);
Exit RevokeToken(const Invocation& invocation, const std::string& name);
Exit ListTokens(const Invocation& invocation);
Exit RecoverToken(const Invocation& invocation, const std::string& root_file);

// tools.cc
Exit ListChores(const Invocation& invocation);
// `repo` is what MCP servers are run in.
Exit ListTools(const Invocation& invocation, const std::string& repo);
Exit PinTools(const Invocation& invocation,
              const std::vector<std::string>& names, const std::string& repo,
              bool confirmed);
Exit ShowTreeDigest(const Invocation& invocation, const std::string& directory);

// certs.cc
struct CertsFlags {
  std::string directory;
  // Each is "SERVICE=NAME".
  std::vector<std::string> hosts;
  std::string valid_for = "90d";
};
Exit MakeCertificates(const Invocation& invocation, const CertsFlags& flags);

// completion.cc
Exit ShowCompletion(const Invocation& invocation, const std::string& shell);

// doctor.cc
Exit Doctor(const Invocation& invocation);

}  // namespace agentvault::cli

#endif  // CLI_COMMANDS_COMMANDS_H_
