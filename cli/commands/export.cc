#include "cli/alethech/export.h"

#include <filesystem>

#include "cli/commands/shared_flags.h"
#include "cli/connection.h"
#include "lib/audit/verifier.h"
#include "lib/base/proto_json.h"
#include "lib/receipt/receipt.h"
#include "lib/record/fault.h"

namespace agentvault::cli {
namespace {

struct ExportFlags : ScopeFlags {
  const std::string& out = Option(
      "--out PATH", "The file to write or, for alethech, a new directory",
      {.required = true});
  const std::string& format =
      Option("--format FORMAT", "The output format",
             {.by_default = "bundle", .one_of = {"bundle", "alethech"}});
  const std::string& content = Option(
      "--content WHICH",
      "Include the proposals and their tests, or all diffs, prompts and output",
      {.by_default = "none", .one_of = {"all", "proposal", "none"}});
  const bool& no_content = Switch("--no-content", "The same as --content none");
};

// The ledger is not trusted, so its receipt is verified before it is saved.
absl::StatusOr<v1::Verdict> VerifyAndConvert(const Path& file,
                                             const Invocation& invocation,
                                             const ExportFlags& flags) {
  ASSIGN_OR_RETURN(const auto receipt, Receipt::Open(file));
  VerifyOptions options;
  options.task_id = ToUtf8(flags.id);
  options.accepts_loss = AcceptAnyLoss;
  std::optional<alethech::Exporter> exporter;
  if (flags.format == "alethech") {
    ASSIGN_OR_RETURN(
        auto started,
        alethech::Exporter::Start(
            flags.out, invocation.settings.home / "alethech.pem", *receipt));
    exporter.emplace(std::move(started));
    options.on_record = [&exporter](const Record& record,
                                    const v1::SignedCommit& bytes) {
      return exporter->Add(record, bytes);
    };
  }
  ASSIGN_OR_RETURN(v1::Verdict verdict, receipt->Check(std::move(options)));
  if (!verdict.ok()) {
    return absl::DataLossError("the ledger's receipt does not verify: " +
                               DescribeFault(verdict.fault()));
  }
  if (exporter) RETURN_IF_ERROR(exporter->Finish());
  return verdict;
}

const char* DescribeContent(v1::Content content, bool is_receipt) {
  if (content == v1::CONTENT_ALL) {
    return is_receipt ? "It holds all content: every task's text, diffs, "
                        "prompts, commands and output."
                      : "It holds content: the steps' output, and the target "
                        "and the command of each block.";
  }
  if (content == v1::CONTENT_PROPOSAL && is_receipt) {
    return "It holds content: each proposal with its patch, audit, approval "
           "and destination, each set-up plan, each check's command, and the "
           "name of every test. Everything else appears only as hashes.";
  }
  return "It holds hashes only, and no diff, prompt or output; --content all "
         "adds those. Its commits show times, sizes, Git ids, the checks' "
         "names, results and counts, and the names in "
         "your configuration.";
}

Exit Export(const Invocation& invocation, const ExportFlags& flags) {
  ASSIGN_OR_RETURN(const Scope scope, flags.Parse());
  v1::ExportRequest request;
  request.set_task_id(scope.task_id);
  *request.mutable_time() = scope.time;
  if (scope.since) request.set_since(scope.since->text);
  ASSIGN_OR_RETURN(
      const auto content,
      ParseEnum<v1::Content>(flags.no_content ? "none" : flags.content));
  request.set_content(content);
  const bool is_receipt = flags.format == "bundle";
  const Path out =
      is_receipt ? Path(flags.out) : (Path(flags.out) / "").parent_path();
  // An empty file is what `mktemp` makes.
  if (std::error_code ignored;
      is_receipt && Exists(out) &&
      std::filesystem::file_size(out, ignored) != 0 &&
      absl::IsInvalidArgument(Receipt::Open(out).status())) {
    return Invalid(out.string(),
                   " already exists, and is not a receipt; name a new file");
  }
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(NewFile file, NewFile::Create(out));
  RETURN_IF_ERROR(
      connection->ledger().Export(request, [&file](const v1::FileChunk& chunk) {
        return file.Append(chunk.data());
      }));
  ASSIGN_OR_RETURN(const v1::Verdict verdict,
                   VerifyAndConvert(file.temporary(), invocation, flags));
  if (is_receipt) RETURN_IF_ERROR(file.Commit());

  Json json = ToFullJson(verdict);
  json["out"] = flags.out;
  json["format"] = flags.format;
  json["content"] = NameOf(content);
  json["holds"] = DescribeContent(content, is_receipt);
  std::string text = absl::StrCat("Wrote ", flags.out, ": ",
                                  Plural(verdict.commits(), "commit"));
  if (is_receipt) absl::StrAppend(&text, ", ", Plural(verdict.blobs(), "blob"));
  if (verdict.blobs_withheld() > 0) {
    absl::StrAppend(&text, ", ", Plural(verdict.blobs_withheld(), "blob"),
                    " withheld");
  }
  if (verdict.open_tasks() > 0) {
    absl::StrAppend(&text, ", ", Plural(verdict.open_tasks(), "task"),
                    " still open");
  }
  return invocation.Show(
      json,
      absl::StrCat(text, ".\n", DescribeContent(content, is_receipt), "\n"));
}

}  // namespace

void AddExportCommand(Subcommand& program) {
  program.Add("export", "Write a receipt that verifies offline", Export)
      .footer =
      "By default, a receipt holds commits and hashes, but no content.\n\n"
      "Example:\n  agent-vault export --since 12h --out night.receipt";
}

}  // namespace agentvault::cli
