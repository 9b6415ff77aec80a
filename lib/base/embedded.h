#ifndef LIB_BASE_EMBEDDED_H_
#define LIB_BASE_EMBEDDED_H_

#include <map>
#include <string>

namespace agentvault {

// The data files that ship inside the programs, by their paths in the source
// tree. lib/CMakeLists.txt lists them, and generates the definition.
const std::map<std::string, std::string>& EmbeddedFiles();

}  // namespace agentvault

#endif  // LIB_BASE_EMBEDDED_H_
