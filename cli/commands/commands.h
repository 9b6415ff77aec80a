// One function for each command. main.cc has their help texts.

#ifndef CLI_COMMANDS_COMMANDS_H_
#define CLI_COMMANDS_COMMANDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/console.h"

namespace agentvault::cli {

// up.cc
struct UpOptions {
  bool detach = false;
  std::optional<int> port;
};
Exit Init(const Invocation& invocation);
Exit Up(const Invocation& invocation, const UpOptions& options);
Exit Down(const Invocation& invocation);

// submit.cc
struct SubmitOptions {
  std::string task;
  std::vector<std::string> command;
  std::string context_file;
  std::string chore;
  std::string repo;
  std::string head;
  std::string timeout;
  bool wait = false;
};
Exit Submit(const Invocation& invocation, const SubmitOptions& options);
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

// log.cc
Exit LogBlocks(const Invocation& invocation, uint32_t limit);
Exit LogTask(const Invocation& invocation, const std::string& id,
             bool with_content);

// verify.cc
Exit VerifyLedger(const Invocation& invocation, const std::string& id,
                  const std::string& key_file);
Exit ShowCheckpoint(const Invocation& invocation);
Exit ShowPublicKey(const Invocation& invocation, bool of_log);

// tokens.cc
Exit CreateToken(const Invocation& invocation, const std::string& name,
                 const std::vector<std::string>& roles);
Exit RevokeToken(const Invocation& invocation, const std::string& name);
Exit ListTokens(const Invocation& invocation);

// tools.cc
Exit ListTools(const Invocation& invocation);
Exit PinTools(const Invocation& invocation,
              const std::vector<std::string>& names, bool confirmed);
Exit ShowTreeDigest(const Invocation& invocation, const std::string& directory);

// doctor.cc
Exit Doctor(const Invocation& invocation);

}  // namespace agentvault::cli

#endif  // CLI_COMMANDS_COMMANDS_H_
