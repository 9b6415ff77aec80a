#include "lib/config/toml.h"

#include <map>
#include <string>

#include "lib/base/proto_json.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "lib/config/text_file.h"
#include "toml++/toml.h"

namespace agentvault {
namespace {

using LinesByPath = std::map<std::string, uint32_t>;

Json ToJson(const toml::node& node, const std::string& path,
            LinesByPath& lines) {
  lines[path] = node.source().begin.line;
  if (const toml::table* table = node.as_table()) {
    Json object = Json::object();
    for (const auto& [key, value] : *table) {
      const std::string name(key.str());
      object[name] = ToJson(
          value, absl::StrCat(path, path.empty() ? "" : ".", name), lines);
    }
    return object;
  }
  if (const toml::array* array = node.as_array()) {
    Json list = Json::array();
    for (const toml::node& element : *array) {
      list.push_back(
          ToJson(element, absl::StrCat(path, "[", list.size(), "]"), lines));
    }
    return list;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return number->get();
  if (const auto* flag = node.as_boolean()) return flag->get();
  // No setting takes a fraction or a date, so the merge will refuse this.
  return node.value_or(0.0);
}

// The line of the setting that `message` starts with, or of its nearest parent.
uint32_t LineOf(absl::string_view message, const LinesByPath& lines) {
  std::string path(message.substr(0, message.find(": ")));
  while (!lines.contains(path)) {
    const size_t cut = path.find_last_of(".[");
    path.resize(cut == std::string::npos ? 0 : cut);
  }
  return lines.at(path);
}

}  // namespace

absl::Status MergeToml(absl::string_view text, absl::string_view name,
                       google::protobuf::Message& message,
                       const std::function<absl::Status()>& check) {
  LinesByPath lines;
  Json document;
  try {
    document = ToJson(toml::parse(NormalizeTextFile(text)), "", lines);
  } catch (const toml::parse_error& error) {
    return Invalid(name, ":", error.source().begin.line, ": ",
                   OneLine(std::string(error.description())));
  }
  absl::Status status = MergeJson(document, message);
  if (status.ok()) status = check();
  if (status.ok()) return status;
  return Annotate(status,
                  absl::StrCat(name, ":", LineOf(status.message(), lines)));
}

}  // namespace agentvault
