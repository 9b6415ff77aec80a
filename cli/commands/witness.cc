#include "cli/witness/witness.h"

#include <thread>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "cli/commands/commands.h"
#include "cli/keys.h"
#include "cli/local/posix.h"
#include "httplib.h"
#include "lib/base/log.h"
#include "lib/base/status.h"
#include "lib/config/text_file.h"
#include "re2/re2.h"

namespace agentvault::cli {
namespace {

// A witness is its name and its key, so both are chosen once.
absl::StatusOr<std::pair<VerifierKey, SigningKey>> ReadIdentity(
    const Path& directory, const std::string& wanted_name) {
  const Path pem = directory / "key.pem";
  const Path vkey = directory / "key.vkey";
  ASSIGN_OR_RETURN(const SigningKey key,
                   Exists(vkey) ? SigningKey::Load(pem) : LoadOrCreateKey(pem));
  if (!Exists(vkey)) {
    const std::string name =
        wanted_name.empty()
            ? "witness/" + absl::BytesToHexString(RandomBytes(4))
            : wanted_name;
    if (!RE2::FullMatch(name, R"([\w./:-]{1,200})")) {
      return Invalid("--name: use letters, digits and . / : _ -");
    }
    RETURN_IF_ERROR(WriteFile(
        vkey, VerifierKey{name, key.public_key(), VerifierKey::Type::kWitness}
                      .ToString() +
                  "\n"));
  }
  ASSIGN_OR_RETURN(const VerifierKey own,
                   ReadVerifierKey(vkey, VerifierKey::Type::kWitness));
  if (!wanted_name.empty() && wanted_name != own.name) {
    return Invalid("--name: this witness is already named ", own.name);
  }
  return std::pair(VerifierKey{own.name, key.public_key(), own.type}, key);
}

// Each is a verifier key, or a file with one on each line.
absl::StatusOr<std::vector<VerifierKey>> ReadLogKeys(
    const std::vector<std::string>& sources) {
  std::vector<VerifierKey> keys;
  for (const std::string& source : sources) {
    ASSIGN_OR_RETURN(const std::string bytes, VerifierKey::Parse(source).ok()
                                                  ? source
                                                  : ReadFile(source));
    const std::string text = NormalizeTextFile(bytes);
    for (absl::string_view line :
         absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
      if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "#")) {
        continue;
      }
      const absl::StatusOr<VerifierKey> key = VerifierKey::Parse(line);
      RETURN_IF_ERROR(Annotate(key.status(), source));
      if (key->name.ends_with("/root")) {
        return Invalid(source,
                       " is a root key; give the one from `key public --log`");
      }
      keys.push_back(*key);
    }
  }
  return keys;
}

void AddRoutes(httplib::Server& server, Witness& witness) {
  constexpr size_t kMaxBodyBytes = size_t{72} << 10;
  const auto send = [](const Witness::Reply& reply,
                       httplib::Response& response) {
    response.status = reply.status;
    response.set_content(reply.body, reply.content_type);
  };
  // With a reader, the body is bounded even in chunks, and never taken for a
  // form.
  server.Post("/add-checkpoint", [&witness, send](
                                     const httplib::Request& request,
                                     httplib::Response& response,
                                     const httplib::ContentReader& read) {
    std::string body;
    const bool whole = !request.is_multipart_form_data() &&
                       read([&body](const char* data, size_t size) {
                         return body.append(data, size).size() <= kMaxBodyBytes;
                       });
    send(whole
             ? witness.AddCheckpoint(body)
             : Witness::Reply{400, "expected a plain body of at most 72 KiB\n"},
         response);
  });
  server.set_pre_routing_handler(
      [&witness, send](const httplib::Request& request,
                       httplib::Response& response) {
        if (request.method == "POST" && request.path == "/add-checkpoint") {
          return httplib::Server::HandlerResponse::Unhandled;
        }
        std::string log_id;
        const bool found =
            request.method == "GET" &&
            RE2::FullMatch(request.path, "/(\\w+)/checkpoint", &log_id);
        send(found ? witness.GetCheckpoint(log_id)
                   : Witness::Reply{404, "there is no such route\n"},
             response);
        return httplib::Server::HandlerResponse::Handled;
      });
  server.set_keep_alive_max_count(1);
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
}

// A port of 0 picks a free one.
absl::StatusOr<Address> Bind(httplib::Server& server, const std::string& text) {
  const bool any_port = text.ends_with(":0");
  ASSIGN_OR_RETURN(Address address,
                   Address::Parse(any_port ? text + "1" : text));
  if (any_port) address.port = server.bind_to_any_port(address.host);
  if (any_port ? address.port > 0
               : server.bind_to_port(address.host, address.port)) {
    return address;
  }
  return Precondition("cannot listen on ", text,
                      "; check that the port is free");
}

struct WitnessFlags : Flags {
  const Strings& logs = Option<Strings>(
      "--log FILE",
      "Keys from `key public --log`, one per line; reread for each request");
  const std::string& listen = Option(
      "--listen HOST:PORT", "The address to listen on; port 0 picks a free one",
      {.by_default = "127.0.0.1:8020"});
  const std::string& name = Option(
      "--name NAME", "The witness's name, which is set on the first run");
  const bool& print_key =
      Switch("--print-key", "Only print the witness's public key");
};

Exit RunWitness(const Invocation& invocation, const WitnessFlags& flags) {
  if (flags.logs.empty() && !flags.print_key) {
    return Invalid(
        "give --log, with the key from `agent-vault key public --log`");
  }
  const Path directory = invocation.settings.home / "witness";
  ASSIGN_OR_RETURN(const auto identity, ReadIdentity(directory, flags.name));
  const std::string key = identity.first.ToString();
  if (flags.print_key) return invocation.Show({{"key", key}}, key + "\n");
  RETURN_IF_ERROR(ReadLogKeys(flags.logs).status());
  const UniqueFd lock(open(directory.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return Precondition("a witness is already running from ",
                        directory.string());
  }

  const sigset_t signals = BlockSignals({SIGINT, SIGTERM});
  StartLogging("witness");
  Witness witness(identity.first.name, identity.second, directory,
                  [&flags] { return ReadLogKeys(flags.logs); });
  httplib::Server server;
  AddRoutes(server, witness);
  ASSIGN_OR_RETURN(const Address address, Bind(server, flags.listen));
  const std::string url = "http://" + address.ToString();
  RETURN_IF_ERROR(
      invocation
          .Show(
              {{"key", key}, {"url", url}},
              absl::StrCat(
                  "The witness is running. Give the ledger this setting, with "
                  "an address that it can reach:\nAGENT_VAULT_WITNESSES=",
                  key, "@", url, "\n"))
          .status());

  const std::jthread serving([&server] { server.listen_after_bind(); });
  while (!server.is_running()) std::this_thread::yield();
  int signal = 0;
  sigwait(&signals, &signal);
  server.stop();
  return kExitSuccess;
}

}  // namespace

void AddWitnessCommand(Subcommand& program) {
  program.Add(
      "witness",
      "Cosign other ledgers' checkpoints, and refuse rollbacks and forks",
      RunWitness);
}

}  // namespace agentvault::cli
