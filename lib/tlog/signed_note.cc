#include "lib/tlog/signed_note.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace agentvault {
namespace {

constexpr absl::string_view kSignatureMark = "— ";
constexpr size_t kIdSize = 4;
constexpr size_t kTimeSize = 8;
constexpr size_t kMaxSignatures = 100;

std::string TypeByte(VerifierKey::Type type) {
  return {static_cast<char>(type)};
}

std::string CosignedMessage(uint64_t seconds, absl::string_view text) {
  return absl::StrCat("cosignature/v1\ntime ", seconds, "\n", text);
}

bool IsKeyName(absl::string_view name) {
  return !name.empty() && name.find_first_of("+ \t\r\n") == std::string::npos;
}

}  // namespace

absl::StatusOr<VerifierKey> VerifierKey::Parse(absl::string_view text,
                                               Type type) {
  // The key's base64 may hold '+' too.
  const std::vector<std::string> parts =
      absl::StrSplit(absl::StripAsciiWhitespace(text), absl::MaxSplits('+', 2));
  if (parts.size() != 3 || !IsKeyName(parts[0])) {
    return Invalid("a verifier key must have the form NAME+ID+KEY");
  }
  ASSIGN_OR_RETURN(const std::string typed, DecodeBase64(parts[2]));
  if (!absl::StartsWith(typed, TypeByte(type))) {
    return Invalid(type == Type::kWitness
                       ? "the key is not a witness's Ed25519 cosigning key"
                       : "the key is not an Ed25519 root key or log key");
  }
  ASSIGN_OR_RETURN(const PublicKey key, PublicKey::FromBytes(typed.substr(1)));
  VerifierKey parsed{parts[0], key, type};
  if (absl::BytesToHexString(parsed.Id()) != parts[1]) {
    return Invalid("the verifier key's id does not match its name and key");
  }
  return parsed;
}

std::string VerifierKey::ToString() const {
  return absl::StrCat(
      name, "+", absl::BytesToHexString(Id()), "+",
      absl::Base64Escape(absl::StrCat(TypeByte(type), key.bytes())));
}

std::string VerifierKey::Id() const {
  return Sha256({name, "\n", TypeByte(type), key.bytes()}).substr(0, kIdSize);
}

absl::StatusOr<Note> Note::Parse(absl::string_view note) {
  const bool has_control = std::ranges::any_of(
      note, [](unsigned char c) { return c < 0x20 && c != '\n'; });
  if (has_control || !IsUtf8(note)) {
    return Invalid("a signed note must be UTF-8 with no control characters");
  }
  const size_t gap = note.rfind("\n\n");
  if (gap == std::string::npos || !absl::ConsumeSuffix(&note, "\n") ||
      gap + 2 > note.size()) {
    return Invalid(
        "a signed note must consist of text, an empty line, and signature "
        "lines");
  }
  Note parsed;
  parsed.text_ = std::string(note.substr(0, gap + 1));
  for (absl::string_view line : absl::StrSplit(note.substr(gap + 2), '\n')) {
    const bool marked = absl::ConsumePrefix(&line, kSignatureMark);
    const std::vector<std::string> parts = absl::StrSplit(line, ' ');
    const absl::StatusOr<std::string> bytes = DecodeBase64(parts.back());
    if (!marked || parts.size() != 2 || !IsKeyName(parts[0]) || !bytes.ok() ||
        bytes->size() <= kIdSize) {
      return Invalid("the signed note has a malformed signature line");
    }
    if (parsed.signatures_.size() == kMaxSignatures) {
      return Invalid("the signed note has more than 100 signatures");
    }
    parsed.signatures_.push_back({parts[0], *bytes});
  }
  return parsed;
}

std::string Note::Sign(absl::string_view text, const std::string& name,
                       const SigningKey& key) {
  const std::string id = VerifierKey{name, key.public_key()}.Id();
  return absl::StrCat(text, "\n", kSignatureMark, name, " ",
                      absl::Base64Escape(id + key.Sign(text)), "\n");
}

bool Note::IsSignedBy(const VerifierKey& signer) const {
  const std::string id = signer.Id();
  bool found = false;
  for (const auto& [name, bytes] : signatures_) {
    if (name != signer.name || !absl::StartsWith(bytes, id)) continue;
    if (!signer.key.Verify(text_, bytes.substr(kIdSize))) return false;
    found = true;
  }
  return found;
}

std::string Note::Cosign(const std::string& name, const SigningKey& key,
                         absl::Time time) const {
  const uint64_t seconds = absl::ToUnixSeconds(time);
  std::string bytes =
      VerifierKey{name, key.public_key(), VerifierKey::Type::kWitness}.Id();
  for (int shift = 56; shift >= 0; shift -= 8) {
    bytes += static_cast<char>(seconds >> shift);
  }
  bytes += key.Sign(CosignedMessage(seconds, text_));
  return absl::StrCat(kSignatureMark, name, " ", absl::Base64Escape(bytes),
                      "\n");
}

std::optional<absl::Time> Note::CosignedAt(const VerifierKey& witness) const {
  const std::string id = witness.Id();
  std::optional<absl::Time> time;
  for (const auto& [name, bytes] : signatures_) {
    if (name != witness.name || !absl::StartsWith(bytes, id)) continue;
    if (bytes.size() != kIdSize + kTimeSize + kSignatureSize) {
      return std::nullopt;
    }
    uint64_t seconds = 0;
    for (const unsigned char byte : bytes.substr(kIdSize, kTimeSize)) {
      seconds = seconds << 8 | byte;
    }
    if (seconds > INT64_MAX ||
        !witness.key.Verify(CosignedMessage(seconds, text_),
                            bytes.substr(kIdSize + kTimeSize))) {
      return std::nullopt;
    }
    time = absl::FromUnixSeconds(static_cast<int64_t>(seconds));
  }
  return time;
}

absl::StatusOr<CheckpointNote> CheckpointNote::Parse(absl::string_view text) {
  if (text.size() > size_t{64} << 10) {
    return Invalid("the checkpoint exceeds the limit of 64 KiB");
  }
  ASSIGN_OR_RETURN(Note note, Note::Parse(text));
  ASSIGN_OR_RETURN(Checkpoint checkpoint, Checkpoint::Parse(note.text()));
  return CheckpointNote{std::string(text), std::move(note),
                        std::move(checkpoint)};
}

bool CheckpointNote::IsSignedByAny(const std::vector<VerifierKey>& keys) const {
  return std::ranges::any_of(
      keys, [this](const VerifierKey& key) { return note.IsSignedBy(key); });
}

absl::StatusOr<Checkpoint> Checkpoint::Parse(absl::string_view text) {
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  uint64_t size = 0;
  if (lines.size() < 4 || lines[0].empty() ||
      !absl::SimpleAtoi(lines[1], &size) || absl::StrCat(size) != lines[1]) {
    return Invalid(
        "a checkpoint must start with an origin, a size and a root hash");
  }
  ASSIGN_OR_RETURN(const std::string root, DecodeBase64(lines[2]));
  if (root.size() != kHashSize) {
    return Invalid("a checkpoint's root hash must be 32 bytes long");
  }
  return Checkpoint{lines[0], size, root};
}

std::string Checkpoint::ToString() const {
  return absl::StrCat(origin, "\n", size, "\n", absl::Base64Escape(root), "\n");
}

}  // namespace agentvault
