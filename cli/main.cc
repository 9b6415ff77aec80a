// The agent-vault command: its flags and help. commands/ does the work.

#include <algorithm>
#include <csignal>
#include <functional>
#include <iostream>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "CLI/CLI.hpp"
#include "cli/commands/commands.h"
#include "cli/invocation.h"
#include "cli/local/local_token.h"
#include "cli/local/supervisor.h"
#include "lib/config/env_files.h"

namespace agentvault::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "agent-vault " AGENT_VAULT_VERSION);
    AddCommonFlags(app_);
    app_.require_subcommand(1);
    app_.footer(
        "An ID may be any unique prefix of a task's id.\n"
        "Settings come from the environment, then --env-file, then\n"
        "AGENT_VAULT_HOME/.env.\n"
        "Exit codes: 0 success, 1 a negative verdict, 2 bad usage or input,\n"
        "3 a service cannot be reached.");
    AddServiceCommands();
    AddSubmitCommands();
    AddTaskCommands();
    AddMorningCommands();
    AddDropCommands();
    AddAuditCommands();
    AddExportCommand();
    AddKeyCommands();
    AddCareCommands();
    AddWitnessCommand();
    AddAdminCommands();
  }

  int Run(std::vector<std::string> arguments) {
    if (arguments.size() > 1 && arguments[0] == "complete")
      return Complete(arguments);
    // A command is kept from CLI11, which would read "[a,b]" in it as a list.
    std::vector<std::string> command;
    if (const auto dashes = std::ranges::find(arguments, "--");
        dashes != arguments.end() &&
        std::find(arguments.begin(), dashes, "exec") != dashes) {
      command.assign(dashes + 1, arguments.end());
      arguments.erase(dashes, arguments.end());
    }
    std::ranges::reverse(arguments);  // As CLI11 wants them.
    try {
      app_.parse(arguments);
    } catch (const CLI::ParseError& error) {
      if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr &&
          command.empty() && app_.got_subcommand("exec")) {
        return ReportError(
            absl::InvalidArgumentError(
                "put -- before the command: agent-vault exec -- COMMAND..."),
            json_);
      }
      return app_.exit(error) == 0 ? kExitSuccess : kExitBadInput;
    }
    submit_.command = std::move(command);
    const absl::StatusOr<Invocation> invocation =
        ReadInvocation(needs_, env_file_, json_);
    if (!invocation.ok()) return ReportError(invocation.status(), json_);
    for (const std::string& warning : invocation->warnings)
      Say("warning: " + warning);
    const Exit exit = action_(*invocation);
    if (exit.ok()) return *exit;
    return ReportError(AdviseOnLocalToken(*invocation, exit.status()), json_);
  }

 private:
  using Action = std::function<Exit(const Invocation&)>;

  // Prints the commands or flags that the last of `words` could be.
  int Complete(const std::vector<std::string>& words) const {
    const CLI::App* command = &app_;
    for (const std::string& word : std::span(words).first(words.size() - 1)) {
      const auto named = command->get_subcommands(
          [&word](const CLI::App* next) { return next->get_name() == word; });
      if (!named.empty()) command = named.front();
    }
    if (words.back().starts_with('-')) {
      for (const CLI::Option* option : command->get_options()) {
        for (const std::string& name : option->get_lnames())
          std::cout << "--" << name << "\n";
      }
      return kExitSuccess;
    }
    for (const CLI::App* next : command->get_subcommands({})) {
      if (!next->get_group().empty()) std::cout << next->get_name() << "\n";
    }
    return kExitSuccess;
  }

  void AddCommonFlags(CLI::App& command) {
    command.add_flag("--json", json_, "Print the result as JSON");
    AddText(command, "--env-file", "FILE", env_file_,
            "Take settings from this file, unless the environment has them");
  }

  CLI::App* Add(CLI::App& parent, const char* name, const char* help,
                const Action& action, Needs needs = Needs::kClient) {
    CLI::App* command = parent.add_subcommand(name, help)->footer("");
    AddCommonFlags(*command);
    return command->callback([=, this] {
      action_ = action;
      needs_ = needs;
    });
  }

  CLI::App& AddGroup(const char* name, const char* help) {
    return *app_.add_subcommand(name, help)->footer("")->require_subcommand(1);
  }

  // An unset variable in a script must not quietly mean something else.
  template <typename Value>
  static CLI::Option* AddText(CLI::App& command, const char* name,
                              const char* type, Value& value,
                              const char* help) {
    return command.add_option(name, value, help)
        ->type_name(type)
        ->allow_extra_args(false)
        ->check([](const std::string& text) {
          return text.empty() ? "is empty" : "";
        });
  }

  static void AddScopeOptions(CLI::App& command, ScopeFlags& scope) {
    AddText(command, "ID", "", scope.id,
            "The task; without it, the whole ledger");
    AddText(command, "--since", "CHECKPOINT", scope.since,
            "Skip what this checkpoint's file covers, or all before an RFC "
            "3339 time or a time ago, such as 12h");
    AddText(command, "--until", "TIME", scope.until,
            "Stop at this time, or this long ago");
  }

  void AddServiceCommands() {
    CLI::App* up = Add(
        app_, "up", "Run the four services, and restart any that dies",
        [this](auto& run) { return Up(run, up_); }, Needs::kAll);
    up->add_flag("-d,--detach", up_.detach,
                 "Return once they are ready, and leave them running");
    up->add_option_function<int>(
          "--port", [this](int port) { up_.port = port; },
          "The HTTP port (8000); 0 picks free ports for everything")
        ->check(CLI::Range(0, 65535));
    up->footer(
        "Settings come from the environment, then --env-file, then\n"
        "AGENT_VAULT_HOME/.env. See .env.example.");
    Add(app_, "down",
        "Stop the services; unfinished tasks resume at the next start", Down,
        Needs::kHome);
    Add(app_, "doctor", "Say what is wrong with this host, and the cure",
        Doctor, Needs::kAll);
    Add(app_, "init",
        "Make the keys and the first commits of a new log, as `up` does",
        [this](auto& run) { return Init(run, names_); })
        ->add_option("--key", names_,
                     "Use your own PEM key for root, log or a service. A root "
                     "key is not copied")
        ->type_name("ROLE=FILE")
        ->allow_extra_args(false);
    CLI::App* certs = Add(
        app_, "certs",
        "Make a CA and the services' certificates, or renew them",
        [this](auto& run) { return MakeCertificates(run, certs_); },
        Needs::kNothing);
    AddText(*certs, "DIRECTORY", "", certs_.directory,
            "For AGENT_VAULT_TLS_DIR")
        ->required();
    AddText(*certs, "--host", "SERVICE=NAME", certs_.hosts,
            "A further DNS name or address; may be repeated");
    AddText(*certs, "--valid-for", "DURATION", certs_.valid_for, "(90d)");
    Add(
        app_, "completion", "Print a shell's completion script",
        [this](auto& run) { return ShowCompletion(run, id_); }, Needs::kNothing)
        ->add_option("SHELL", id_)
        ->check(CLI::IsMember({"bash", "zsh", "fish"}))
        ->required();
    Add(app_, "supervise", "What `up` starts", Supervise, Needs::kAll)
        ->group("");
    Add(app_, "image-settings", "What the image's scripts read",
        ShowImageSettings, Needs::kImage)
        ->group("");
  }

  static void AddInputOptions(CLI::App& command, SubmitOptions& options) {
    command
        .add_option("--context", options.context_file,
                    "A file, such as a diff, that steps read at "
                    "/input/context; - is standard input")
        ->type_name("FILE");
    command
        .add_option("--repo", options.repo,
                    "A Git URL, a local path, or a pull or merge request, to "
                    "put in /repo")
        ->type_name("URL");
    command
        .add_option("--head", options.head, "Its branch, tag or commit (HEAD)")
        ->type_name("REF");
    command
        .add_option("--base", options.base,
                    "Where the change is measured from or, with no change, "
                    "what to start from")
        ->type_name("REF");
  }

  void AddSubmitCommands() {
    CLI::App* submit = Add(app_, "submit", "Give the agent a task",
                           [this](auto& run) { return Submit(run, submit_); });
    submit->add_option("TASK", submit_.task, "What to do, in plain words")
        ->required();
    AddInputOptions(*submit, submit_);
    submit
        ->add_option("--chore", submit_.chore,
                     "The chore; by default the task's words choose it")
        ->type_name("NAME");
    CLI::Option* wait = submit->add_flag(
        "--wait", submit_.wait, "Show its steps live, and then its result");
    AddText(*submit, "--fail-on", "SEVERITY", submit_.fail_on,
            "Exit 1 for an incomplete result, or a finding at or above this: "
            "info, low, medium, high or critical")
        ->needs(wait);
    submit->footer(
        "Example:\n  git diff main | agent-vault submit 'review this' "
        "--context - --wait");

    CLI::App* rerun =
        Add(app_, "rerun", "Do a task again, with its refs as they are now",
            [this](auto& run) { return Rerun(run, id_, flag_); });
    rerun->add_option("ID", id_, "The task")->required();
    rerun->add_flag("--wait", flag_,
                    "Show its steps live, and then its result");

    CLI::App* exec =
        Add(app_, "exec",
            "Run one command in the sandbox, on the record, with no model",
            [this](auto& run) { return Exec(run, submit_); });
    exec->add_option("--timeout", submit_.timeout, "Such as 90s or 5m (60s)")
        ->type_name("DURATION");
    AddInputOptions(*exec, submit_);
    exec->footer(
        "COMMAND... follows --, as an argument list with no shell. Its exit "
        "code is\n"
        "passed on: 124 means a timeout, 126 that the policy refused it.\n\n"
        "Example:\n  agent-vault exec -- python3 -c 'print(6 * 7)'");
  }

  void AddTaskCommands() {
    CLI::App* status =
        Add(app_, "status", "Show a task's steps, blocks and result",
            [this](auto& run) { return Status(run, id_, flag_); });
    status->add_option("ID", id_, "The task")->required();
    status->add_flag("--wait", flag_, "Follow it until it ends");

    CLI::App* list = Add(app_, "list", "List tasks, newest first",
                         [this](auto& run) { return List(run, list_); });
    list->add_option("--state", list_.state,
                     "Only those in this state, such as failed");
    list->add_option(
        "--since", list_.since,
        "Only since this RFC 3339 time, or this long ago, such as 12h");
    list->add_option("--limit", list_.limit, "At most this many (50)")
        ->check(CLI::Range(1, 100000));

    Add(app_, "cancel", "Stop a task, and kill its running step",
        [this](auto& run) { return Cancel(run, id_); })
        ->add_option("ID", id_, "The task")
        ->required();
  }

  static void AddDecisionOptions(CLI::App& command, ApproveFlags& flags) {
    command.add_option("--note", flags.note,
                       "For the record; it is not published");
    command.add_flag("--acknowledge-blocks", flags.acknowledge_blocks,
                     "You have read what the task was refused");
    command.add_flag("--override-hold", flags.override_hold,
                     "Go on although the audit holds it");
  }

  void AddMorningCommands() {
    CLI::App* report =
        Add(app_, "report", "Sum up last night, and list what awaits approval",
            [this](auto& run) { return Report(run, report_); });
    report->add_option("--format", report_.format, "(text)")
        ->check(CLI::IsMember({"text", "markdown", "json"}));
    report->add_option("--nights-ago", report_.nights_ago, "An earlier night");
    Add(app_, "open", "Print a link that signs you in to the web page, once",
        OpenPage);

    CLI::App* approve =
        Add(app_, "approve",
            "Show exactly what a task would publish, and publish it",
            [this](auto& run) { return Approve(run, approve_); });
    AddText(*approve, "ID", "", approve_.id, "The task")->required();
    AddDecisionOptions(*approve, approve_);
    approve
        ->add_option("--drop", approve_.dropped,
                     "Leave out these findings, as `status` numbers them")
        ->type_name("N")
        ->delimiter(',')
        ->allow_extra_args(false);
    AddText(*approve, "--reword", "N=TEXT", approve_.reworded,
            "Replace a finding's message; may be repeated");
    approve->add_option_function<std::string>(
        "--title", [this](const std::string& title) { approve_.title = title; },
        "Replace the title");
    AddText(*approve, "--summary", "FILE", approve_.summary_file,
            "Replace the summary");
    AddText(*approve, "--key", "FILE", approve_.key,
            "Sign it with your own private key");
    approve->add_flag("--dry-run", approve_.dry_run,
                      "Only show it, with its digest");
    AddText(*approve, "--digest", "HASH", approve_.digest,
            "Approve only what an earlier --dry-run showed");
    approve->add_flag("-y,--yes", approve_.yes, "Publish without being asked");
    approve->footer(
        "It needs a yes at a terminal, --yes or --digest. After a publication "
        "has\nfailed, it tries again under the same approval.");

    CLI::App* reject = Add(
        app_, "reject", "End a task that awaits approval, and publish nothing",
        [this](auto& run) { return Reject(run, id_, approve_.note); });
    AddText(*reject, "ID", "", id_, "The task")->required();
    reject->add_option("--note", approve_.note, "For the record");
  }

  void AddDropCommands() {
    CLI::App& drop = AddGroup(
        "drop", "Drive a worker through a Git repository, as its gatekeeper");
    const auto add =
        [&](const char* name, const char* help,
            Exit (*command)(const Invocation&, const DropFlags&)) -> CLI::App& {
      CLI::App& added = *Add(drop, name, help, [=, this](auto& run) {
        return command(run, drop_);
      });
      AddText(added, "--dir", "FOLDER", drop_.folder,
              "The gatekeeper's folder (AGENT_VAULT_HOME/drop)");
      return added;
    };
    CLI::App& init =
        add("init", "Make a gatekeeper's key and folder", DropInit);
    AddText(init, "--ledger", "KEY", drop_.ledger,
            "The worker's root key from `key public`, or a file of it")
        ->required();
    AddText(init, "--remote", "URL", drop_.remote,
            "The workflow repository; by default, a new one in the folder");
    AddText(init, "--token-file", "FILE", drop_.token_file,
            "A token that may push to it");

    CLI::App& send =
        add("send", "Sign and send a task or a comment, once you confirm it",
            DropSend);
    send.add_option("TEXT", drop_.task.task, "The task, or the comment");
    AddInputOptions(send, drop_.task);
    AddText(send, "--chore", "NAME", drop_.task.chore, "The chore");
    AddText(send, "--draft", "ID", drop_.draft, "Start from this draft");
    AddText(send, "--about", "ID", drop_.decision.id,
            "The note that a comment is about")
        ->needs(
            send.add_flag("--comment", drop_.is_comment, "It is a comment"));
    AddText(add("discard", "Delete a draft", DropDiscard), "ID", "",
            drop_.draft, "The draft")
        ->required();

    add("sync", "Fetch new notes, and push those that wait", DropSync);
    add("list", "List the latest notes, and the drafts", DropList)
        .add_option("--limit", drop_.limit, "At most this many (50)");
    CLI::App& show =
        add("show", "Show a note, and verify its receipt offline", DropShow);
    AddText(show, "--receipt", "FILE", drop_.out, "Save the receipt too");
    CLI::App& approve = add(
        "approve", "Approve or reject a task's proposal, by note", DropApprove);
    approve.add_flag("--reject", drop_.rejects, "Reject it");
    AddDecisionOptions(approve, drop_.decision);
    CLI::App& release =
        add("release", "Let an agent read a note that is held", DropRelease);
    for (CLI::App* command : {&show, &approve, &release}) {
      AddText(*command, "ID", "", drop_.decision.id, "A note or a task")
          ->required();
    }
    for (CLI::App* command : {&send, &approve, &release}) {
      command->add_flag("-y,--yes", drop_.decision.yes,
                        "You confirm it, and are not asked");
    }
    AddText(
        add("epiq",
            "Mirror the notes to an Epiq board, and take its tickets as drafts",
            DropEpiq),
        "REPO", "", drop_.remote,
        "The board's repository (the workflow repository)");

    CLI::App* mcp =
        Add(app_, "mcp",
            "Serve MCP on standard input and output; no tool approves anything",
            [this](auto& run) {
              return flag_ ? ServeDropMcp(run, drop_.folder) : ServeMcp(run);
            });
    AddText(*mcp, "--dir", "FOLDER", drop_.folder, "The gatekeeper's folder")
        ->needs(
            mcp->add_flag("--drop", flag_, "Offer only the dead drop's tools"));
  }

  void AddAuditCommands() {
    CLI::App* log = Add(
        app_, "log", "Show what was blocked or, with an ID, a task's commits",
        [this](auto& run) {
          return id_.empty() ? LogBlocks(run, block_limit_)
                             : LogTask(run, id_, flag_);
        });
    CLI::Option* id = log->add_option("ID", id_, "The task");
    log->add_flag("--content", flag_,
                  "With each commit's blobs: prompts, commands, output")
        ->needs(id);
    log->add_option("--limit", block_limit_,
                    "The latest this many blocks (1000)")
        ->check(CLI::Range(1, 100000));

    CLI::App* verify =
        Add(app_, "verify",
            "Recompute every hash, signature and link of a task, a night or "
            "the whole ledger",
            [this](auto& run) { return VerifyLedger(run, verify_); });
    AddScopeOptions(*verify, verify_.scope);
    AddText(*verify, "--key", "FILE", verify_.key,
            "The root key to trust, from `key public`");
    AddText(*verify, "--checkpoint", "FILE", verify_.checkpoint,
            "A checkpoint that you kept; the log must have grown from it");
    AddText(*verify, "--witness", "FILE", verify_.witnesses,
            "Demand a cosignature by this witness's key; may be repeated");
    CLI::Option* bundle =
        AddText(*verify, "--bundle", "FILE", verify_.bundle,
                "Check a receipt, or an alethech store, with no service");
    AddText(*verify, "--repo", "URL", verify_.repo,
            "Match each of its agent-vault/* branches to its approval")
        ->excludes(bundle);
    AddText(*verify, "--accept-loss", "START-END", verify_.accept_loss,
            "Go on with a log that names this lost range");
    verify->add_flag("--quick", verify_.quick,
                     "Only hash the commits, up to the signed checkpoint");
    verify->footer(
        "A live ledger's last good checkpoint is remembered in "
        "AGENT_VAULT_HOME,\nand the next check holds the log to it.");

    AddText(
        *Add(app_, "checkpoint", "Print the ledger's latest signed checkpoint",
             [this](auto& run) { return ShowCheckpoint(run, id_); }),
        "--witness", "NAME", id_,
        "Print the latest that this witness cosigned");
  }

  void AddExportCommand() {
    CLI::App* command =
        Add(app_, "export",
            "Write a receipt for a task or a night, which verifies offline",
            [this](auto& run) { return Export(run, export_); });
    AddScopeOptions(*command, export_.scope);
    AddText(*command, "--out", "PATH", export_.out,
            "The file or, for alethech, a new directory")
        ->required();
    command->add_option("--format", export_.format, "(bundle)")
        ->check(CLI::IsMember({"bundle", "alethech"}));
    command
        ->add_option(
            "--content", export_.content,
            "Add the proposals, or all diffs, prompts and output (none)")
        ->check(CLI::IsMember({"all", "proposal", "none"}));
    command->add_flag_callback(
        "--no-content", [this] { export_.content = "none"; },
        "The same as --content none");
    command->footer(
        "By default it holds commits and hashes, and no content.\n\n"
        "Example:\n  agent-vault export --since 12h --out night.receipt");
  }

  // For a command that the root key signs.
  CLI::App* AddRootCommand(CLI::App& parent, const char* name, const char* help,
                           const Action& action) {
    CLI::App* command = Add(parent, name, help, action);
    AddText(*command, "--root", "FILE", keys_.root,
            "The root's private key, if it is kept outside the home");
    return command;
  }

  void AddKeyCommands() {
    CLI::App& key = AddGroup(
        "key", "Show, rotate and revoke the keys of the log and the services");
    Add(key, "public", "Print the root's verifier key, which auditors pin",
        [this](auto& run) { return ShowPublicKey(run, flag_); })
        ->add_flag("--log", flag_,
                   "Print the key that signs checkpoints instead");
    Add(key, "list", "List every key, with the positions at which it is valid",
        ListKeys);

    CLI::App* rotate = AddRootCommand(
        key, "rotate",
        "Replace keys while the services run, and retire the old ones",
        [this](auto& run) { return RotateKeys(run, keys_); });
    rotate->add_option("ROLE", keys_.names,
                       "log, gateway, planner, executor or ledger (all)");
    AddText(*rotate, "--pem", "FILE", keys_.pem, "Use your own private key");

    CLI::App* grant = AddRootCommand(
        key, "grant",
        "Let a key on another host, or an approver's, sign in a role",
        [this](auto& run) { return GrantKey(run, keys_); });
    AddText(*grant, "ROLE", "", keys_.names,
            "log, gateway, planner, executor, ledger or approver")
        ->expected(1)
        ->required();
    AddText(*grant, "--name", "NAME", keys_.approver, "For an approver: who");
    AddText(*grant, "--pem", "FILE", keys_.pem, "Its public key")->required();

    for (const bool revoked : {false, true}) {
      CLI::App* command = AddRootCommand(
          key, revoked ? "revoke" : "retire",
          revoked
              ? "Retire a key, and tell auditors that it may have been stolen"
              : "End a key's range; one that is in use here is replaced first",
          [=, this](auto& run) { return RetireKey(run, keys_, revoked); });
      AddText(*command, "KEY", "", keys_.names,
              "As `key list` shows it, or a role")
          ->expected(1)
          ->required();
    }
  }

  void AddCareCommands() {
    AddText(*Add(app_, "backup", "Copy the running ledger and the keys",
                 [this](auto& run) { return Backup(run, file_); }),
            "DIRECTORY,--out", "", file_, "A new directory")
        ->required();

    CLI::App* restore =
        Add(app_, "restore",
            "Put a backup in this home, and set aside what it held",
            [this](auto& run) { return Restore(run, file_, id_); });
    AddText(*restore, "DIRECTORY", "", file_, "The backup")->required();
    AddText(*restore, "--checkpoint", "FILE", id_,
            "The latest checkpoint that anyone is known to hold");

    AddRootCommand(app_, "reopen",
                   "After a loss, open a new log whose first commit names it",
                   [this](auto& run) { return Reopen(run, keys_.root, flag_); })
        ->add_flag("-y,--yes", flag_, "Reopen without being asked");
    AddRootCommand(app_, "reconcile",
                   "Sign that the lost range is accounted for",
                   [this](auto& run) { return Reconcile(run, keys_); });

    CLI::App* erase =
        Add(app_, "erase",
            "Delete an ended task's content from the disk, on the record",
            [this](auto& run) { return Erase(run, id_, names_, flag_); });
    AddText(*erase, "ID", "", id_, "The task")->required();
    AddText(*erase, "--blob", "HASH", names_,
            "Only this blob, from `log ID --json`; may be repeated");
    erase->add_flag("-y,--yes", flag_, "Erase without being asked");
  }

  void AddWitnessCommand() {
    CLI::App* witness =
        Add(app_, "witness",
            "Cosign other hosts' checkpoints, and refuse a rollback or a fork",
            [this](auto& run) { return RunWitness(run, witness_); });
    AddText(*witness, "--log", "FILE", witness_.logs,
            "Keys from `key public --log`, one a line; it is read again for "
            "each request");
    AddText(*witness, "--listen", "HOST:PORT", witness_.listen,
            "(127.0.0.1:8020); port 0 picks a free one");
    AddText(*witness, "--name", "NAME", witness_.name,
            "Its name, chosen on the first run");
    witness->add_flag("--print-key", witness_.print_key,
                      "Only print its verifier key");
  }

  void AddAdminCommands() {
    CLI::App& token = AddGroup("token", "Grant, list and revoke access tokens");
    CLI::App* create =
        Add(token, "create", "Make a token, and print it once",
            [this](auto& run) { return CreateToken(run, token_); });
    create->add_option("NAME", token_.name, "Who or what it is for")
        ->required();
    AddText(*create, "--repo", "PATTERN", token_.repos,
            "Limit a submitter to these repositories; may be repeated");
    AddText(*create, "--chore", "NAME", token_.chores,
            "Limit a submitter to these chores, or exec; may be repeated");
    create
        ->add_option("--role", token_.roles,
                     "submitter, approver, auditor, admin or blob_reader; may "
                     "be repeated")
        ->required()
        ->delimiter(',')
        ->allow_extra_args(false);
    Add(token, "list", "List tokens and their roles", ListTokens);
    AddRootCommand(
        token, "recover",
        "Replace keys/local.token by means of the root key, and revoke the old "
        "one",
        [this](auto& run) { return RecoverToken(run, keys_.root); });
    Add(token, "revoke", "Revoke a token at once",
        [this](auto& run) { return RevokeToken(run, id_); })
        ->add_option("NAME", id_, "The token")
        ->required();

    Add(app_, "chores",
        "List the chores, with the hashes that the policy grants egress by",
        ListChores);

    AddText(
        *Add(AddGroup("osv", "Keep the advisories that the audit chore reads"),
             "load", "Load or refresh them, on the executor's host",
             [this](auto& run) { return LoadAdvisories(run, names_); }),
        "SOURCE", "", names_,
        "Zips, URLs of zips, or folders of OSV records (OSV's own zips)")
        ->allow_extra_args();

    CLI::App& tools =
        AddGroup("tools", "Compare tools and images with their pins");
    CLI::App* list = Add(
        tools, "list",
        "List each tool, image and MCP server, and whether it matches its pin",
        [this](auto& run) { return ListTools(run, file_); });
    CLI::App* pin =
        Add(tools, "pin",
            "Show what differs from its pin, and accept it on the record",
            [this](auto& run) { return PinTools(run, names_, file_, flag_); });
    pin->add_option("NAME", names_, "Only these tools or images");
    for (CLI::App* command : {list, pin}) {
      AddText(*command, "--repo", "URL", file_,
              "The repository that holds an MCP server's files");
    }
    pin->add_flag("-y,--yes", flag_, "Accept without asking");
    Add(
        tools, "digest", "Print the digest of an unpacked image",
        [this](auto& run) { return ShowTreeDigest(run, file_); },
        Needs::kNothing)
        ->add_option("DIRECTORY", file_, "The image's root")
        ->required();
  }

  CLI::App app_{
      "Agent Vault: leave an agent alone with a chore, and check afterwards "
      "all that it did.",
      "agent-vault"};
  Action action_;
  Needs needs_ = Needs::kClient;

  // Only one command runs, so they share these.
  bool json_ = false;
  bool flag_ = false;
  std::string id_;
  std::string file_;
  std::string env_file_;
  std::vector<std::string> names_;
  uint32_t block_limit_ = 1000;
  UpOptions up_;
  CertsFlags certs_;
  SubmitOptions submit_;
  ListOptions list_;
  ApproveFlags approve_;
  ReportFlags report_;
  TokenFlags token_;
  DropFlags drop_;
  VerifyFlags verify_;
  ExportFlags export_;
  KeyFlags keys_;
  WitnessFlags witness_;
};

}  // namespace
}  // namespace agentvault::cli

int main(int argc, char** argv) {
  agentvault::DropRelativeFoldersFromPath();
  // The write then fails, and the error can name the file.
  std::signal(SIGXFSZ, SIG_IGN);
  std::vector<std::string> arguments(argv + 1, argv + argc);
  if (agentvault::Path(argv[0]).filename() == "alethech-verify") {
    arguments.insert(arguments.begin(), "verify");
  }
  return agentvault::cli::CommandLine().Run(std::move(arguments));
}
