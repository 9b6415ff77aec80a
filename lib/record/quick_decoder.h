#ifndef LIB_RECORD_QUICK_DECODER_H_
#define LIB_RECORD_QUICK_DECODER_H_

#include "absl/strings/string_view.h"
#include "agentvault/v1/record.pb.h"

namespace agentvault {

// Decodes a commit in one pass, if it is canonical and all of its text is plain
// ASCII, as in any that a service writes. Otherwise it returns false, and the
// general JSON reader must judge it. That reader costs more than half as much
// as checking the signature.
bool DecodeQuickly(absl::string_view data, v1::Commit& commit);

}  // namespace agentvault

#endif  // LIB_RECORD_QUICK_DECODER_H_
