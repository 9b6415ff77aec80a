#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "cli/repo/add.h"
#include "cli/repo/repo_text.h"
#include "lib/base/proto_json.h"

namespace agentvault::cli {
namespace {

struct RepoFlag : virtual Flags {
  std::string Named() const { return ToUtf8(RepositoryArgument(repo)); }

  const std::string& repo =
      Option("PATH_OR_URL", "A Git URL, or a path on the gateway's host",
             {.required = true});
};

struct AddRepoFlags : RepoFlag, SourceFlags {
  using Text = std::optional<std::string>;

  const Text& test =
      Option<Text>("--test COMMAND", "The command that runs the tests",
                   {.may_be_empty = true});
  const Text& setup = Option<Text>(
      "--setup COMMAND", "A command to run with no network, before the checks",
      {.may_be_empty = true});
  const Strings& checks = Option<Strings>(
      "--check NAME=COMMAND",
      "Add or replace a check, or with no command remove it; may be repeated");
  const Strings& packages = Option<Strings>(
      "--package SPEC",
      "A conda package to add, such as postgresql=17; may be repeated",
      {.may_be_empty = true});
};

Exit AddRepo(const Invocation& invocation, const AddRepoFlags& flags) {
  return AddRepository(invocation, flags.Named(),
                       {.test = flags.test,
                        .setup = flags.setup,
                        .checks = flags.checks,
                        .packages = flags.packages,
                        .sources = flags.sources,
                        .addresses = flags.addresses},
                       flags.yes);
}

Exit ListRepos(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(const auto repos, ListAllRepos(*connection));
  Json json = Json::array();
  for (const ListedRepo& repo : repos) json.push_back(ToFullJson(repo));
  return invocation.Show({{"repos", json}}, DescribeRepos(repos));
}

Exit RemoveRepo(const Invocation& invocation, const RepoFlag& flags) {
  v1::RemoveRepoRequest request;
  request.set_repo(flags.Named());
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  RETURN_IF_ERROR(
      connection->CallGateway(&GatewayStub::RemoveRepo, request).status());
  return invocation.Show(
      {{"repo", request.repo()}, {"removed", true}},
      absl::StrCat("Removed ", OneLine(request.repo(), 4096),
                   ". Its files and its tasks are untouched.\n"));
}

}  // namespace

void AddRepoCommands(Subcommand& program) {
  Subcommand& repo =
      program.Add("repo", "Set repositories up, so that they build and test");
  repo.Add("add", "Build a repository's environment, and run its checks",
           AddRepo)
      .footer =
      "It shows what it will fetch and from where, and asks once. Adding a\n"
      "repository again keeps its earlier flags; an empty value forgets one.\n"
      "It exits 0 once the environment is built, even if a check fails.\n\n"
      "Example:\n  agent-vault repo add . --test 'make check'";
  repo.Add("list", "List the added repositories, with their sources",
           ListRepos);
  repo.Add("remove", "Forget a repository, its sources and its environments",
           RemoveRepo);
}

}  // namespace agentvault::cli
