#include "lib/drop/note.h"

#include "absl/strings/escaping.h"
#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/time.h"

namespace agentvault {
namespace {

constexpr uint32_t kVersion = 1;

// It starts unlike anything else that these keys sign.
std::string Statement(const v1::DropNote& note) {
  return "agent-vault note v1\n" + ToStoredJson(note);
}

SignedNote Assemble(v1::DropNote note, const std::string& signature) {
  std::string file =
      absl::StrCat(R"({"note":)", ToStoredJson(note), R"(,"signature":")",
                   absl::Base64Escape(signature), "\"}\n");
  std::string id = absl::BytesToHexString(Sha256({Statement(note)}));
  return {std::move(id), std::move(note), std::move(file)};
}

}  // namespace

absl::StatusOr<SignedNote> SignedNote::Sign(v1::DropNote note,
                                            const SigningKey& key) {
  note.set_version(kVersion);
  note.set_author(key.public_key().ToString());
  note.set_time(TimestampNow());
  note.set_nonce(absl::BytesToHexString(RandomBytes(16)));
  const std::string signature = key.Sign(Statement(note));
  SignedNote made = Assemble(std::move(note), signature);
  if (made.file.size() > kMaxNoteBytes) {
    return Invalid("the note exceeds the limit of ", kMaxNoteBytes >> 20,
                   " MiB");
  }
  return made;
}

absl::StatusOr<SignedNote> SignedNote::Open(const std::string& file) {
  ASSIGN_OR_RETURN(const Json outer, ParseJson(file));
  if (CountOf(Member(outer, "note"), "version") != kVersion) {
    return Invalid("it is not a note of version ", kVersion,
                   "; if its sender has a newer release, upgrade");
  }
  v1::DropNote note;
  RETURN_IF_ERROR(MergeJson(Member(outer, "note"), note));
  ASSIGN_OR_RETURN(const PublicKey author, PublicKey::Parse(note.author()));
  const std::string signature =
      DecodeBase64(TextOf(outer, "signature")).value_or("");
  if (!author.Verify(Statement(note), signature))
    return Invalid("its signature is missing or wrong");
  if (note.body_case() == v1::DropNote::BODY_NOT_SET)
    return Invalid("it has no body");
  // Room is left above any clock, so that the next can always be greater.
  if (note.clock() > uint64_t{1} << 48)
    return Invalid("its clock exceeds the limit of 2^48");
  SignedNote opened = Assemble(std::move(note), signature);
  if (opened.file != file) return Invalid("it is not in canonical form");
  return opened;
}

std::string SignedNote::path() const {
  return absl::StrCat("notes/", id.substr(0, 2), "/", id.substr(2), ".json");
}

std::string SignedNote::kind() const {
  return v1::DropNote::descriptor()
      ->FindFieldByNumber(note.body_case())
      ->name();
}

}  // namespace agentvault
