#include "cli/alethech/export.h"

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "cli/audit/scope.h"
#include "cli/commands/commands.h"
#include "cli/connection.h"
#include "cli/console.h"
#include "lib/audit/verifier.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/receipt/receipt.h"
#include "lib/record/commit.h"
#include "lib/record/fault.h"

namespace agentvault::cli {
namespace {

// The ledger wrote it, so it is checked here before it is kept.
absl::StatusOr<v1::Verdict> Consume(const Path& file,
                                    const Invocation& invocation,
                                    const ExportFlags& flags) {
  ASSIGN_OR_RETURN(const auto receipt, Receipt::Open(file));
  VerifyOptions options;
  options.task_id = ToUtf8(flags.scope.id);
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
    return is_receipt
               ? "It holds all content: every task's text, diffs, prompts, "
                 "commands and output."
               : "It holds content: the steps' output, and the target and the "
                 "command of each block.";
  }
  if (content == v1::CONTENT_PROPOSAL && is_receipt) {
    return "It holds content: each proposal with its patch, audit, approval "
           "and destination. The rest is there as hashes only.";
  }
  return "It holds hashes only, and no diff, prompt or output; --content all "
         "adds those. Its commits show times, sizes, Git ids and the names in "
         "your configuration.";
}

}  // namespace

Exit Export(const Invocation& invocation, const ExportFlags& flags) {
  ASSIGN_OR_RETURN(const Scope scope, Scope::From(flags.scope));
  v1::ExportRequest request;
  request.set_task_id(scope.task_id);
  *request.mutable_time() = scope.time;
  if (scope.since) request.set_since(scope.since->text);
  ASSIGN_OR_RETURN(const auto content, ParseEnum<v1::Content>(flags.content));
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
                   " is in the way, and is not a receipt; name a new file");
  }
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(invocation));
  ASSIGN_OR_RETURN(NewFile file, NewFile::Create(out));
  RETURN_IF_ERROR(
      connection->ledger().Export(request, [&file](const v1::FileChunk& chunk) {
        return file.Append(chunk.data());
      }));
  ASSIGN_OR_RETURN(const v1::Verdict verdict,
                   Consume(file.temporary(), invocation, flags));
  if (is_receipt) RETURN_IF_ERROR(file.Commit());

  Json json = ToFullJson(verdict);
  json["out"] = flags.out;
  json["format"] = flags.format;
  json["content"] = flags.content;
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

}  // namespace agentvault::cli
