#include "services/executor/inputs.h"

#include "absl/strings/str_cat.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/crypto/crypto.h"
#include "services/executor/earlier_output.h"
#include "services/executor/warden/layout.h"

namespace agentvault::executor {
namespace {

constexpr uint64_t kMaxDataBytes = uint64_t{40} << 20;

absl::Status SendData(Session& session, const Path& folder,
                      v1::StepStart& start) {
  ASSIGN_OR_RETURN(const std::vector<Path> files, ListDirectory(folder));
  uint64_t size = 0;
  for (const Path& file : files) {
    // A file that is still being written has such a name.
    if (file.filename().string().starts_with('.')) continue;
    const std::string name =
        absl::StrCat(folder.filename().string(), "-", file.filename().string());
    Hasher hasher;
    RETURN_IF_ERROR(ReadInPieces(file, [&](absl::string_view piece) {
      size += piece.size();
      if (size > kMaxDataBytes) {
        return Precondition(folder.string(), " holds more than ",
                            kMaxDataBytes >> 20,
                            " MiB, the limit for a tool's data");
      }
      hasher.Add(piece);
      return session.SendFile(absl::StrCat(warden::kInput, "/", name), piece);
    }));
    (*start.mutable_data())[ToUtf8(name)] = FormatHash(hasher.Finish());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SendTaskInputs(Session& session, TaskReader& task,
                            const StepCommand& command, const Masker& masker,
                            const Path& data, v1::StepStart& start) {
  const v1::Submission& submission = task.trail().submission();
  if (submission.source().has_settings()) {
    ASSIGN_OR_RETURN(auto settings, task.BlobAs<v1::RepoSettings>(
                                        submission.source().settings()));
    // A fetch step has network access, and these are the repository's private
    // paths.
    if (command.is_fetch()) settings.clear_not_fetched();
    settings.mutable_sources()->Assign(command.sources.begin(),
                                       command.sources.end());
    RETURN_IF_ERROR(session.SendFile(warden::kSettingsFile,
                                     masker.Mask(ToStoredJson(settings))));
  }
  if (!command.public_data.empty())
    RETURN_IF_ERROR(SendData(session, data / command.public_data, start));
  if (!command.recipe.empty())
    RETURN_IF_ERROR(session.SendFile(warden::kRecipeFile, command.recipe));
  if (command.is_fetch()) return absl::OkStatus();

  const auto send = [&](const char* path,
                        const v1::BlobRef& blob) -> absl::Status {
    ASSIGN_OR_RETURN(const std::string content, task.Blob(blob));
    return session.SendFile(path, masker.Mask(content));
  };
  if (!command.data.empty())
    RETURN_IF_ERROR(SendData(session, data / command.data, start));
  ASSIGN_OR_RETURN(const auto outputs,
                   ReadEarlierOutputs(task, command.earlier_outputs));
  for (const auto& [path, content] : outputs)
    RETURN_IF_ERROR(session.SendFile(path, masker.Mask(content)));
  for (const auto& [path, content] : command.files)
    RETURN_IF_ERROR(session.SendFile(path, masker.Mask(content)));
  if (submission.has_memory())
    RETURN_IF_ERROR(send(warden::kMemoryFile, submission.memory()));
  if (command.calls_model)
    RETURN_IF_ERROR(send(warden::kTaskFile, submission.task()));
  return send(warden::kContextFile, submission.context());
}

}  // namespace agentvault::executor
