// The signed records of alethech 0.9, a Python tool that keeps one JSON file
// for each. An id is the hash of a record's canonical body; the signature is
// over that body with the id added.

#ifndef CLI_ALETHECH_RECORDS_H_
#define CLI_ALETHECH_RECORDS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lib/base/json.h"
#include "lib/crypto/crypto.h"

namespace agentvault::cli::alethech {

Json ToJwk(const PublicKey& key);
absl::StatusOr<PublicKey> FromJwk(const Json& jwk);

// What follows "did:alethech:" in the id that this key derives.
std::string Fingerprint(const Json& jwk);

// Adds the id, under `id_name`, and the signature.
Json SignRecord(Json body, const SigningKey& key,
                const char* id_name = "commit_id");

// What alethech's own verifier takes to be signed in a record of this type: its
// known members, with defaults for those that are absent.
Json BodyOf(const Json& record, const std::string& type);

// The names of members that no signature covers.
std::vector<std::string> UnsignedMembers(const Json& record,
                                         const std::string& type);

// True if the id is that of the body, and `jwk` made the signature in that
// member.
bool IsSigned(const Json& record, const std::string& type, const Json& jwk,
              const char* member = "signature");

// The name of the file for an id or a hash.
std::string FileName(const std::string& id);

}  // namespace agentvault::cli::alethech

#endif  // CLI_ALETHECH_RECORDS_H_
