#ifndef SERVICES_GATEWAY_WEB_FILES_H_
#define SERVICES_GATEWAY_WEB_FILES_H_

#include <map>
#include <string>

namespace agentvault {

// The web page's files, by name. The build generates the definition.
const std::map<std::string, std::string>& WebFiles();

}  // namespace agentvault

#endif  // SERVICES_GATEWAY_WEB_FILES_H_
