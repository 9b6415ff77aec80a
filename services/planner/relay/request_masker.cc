#include "services/planner/relay/request_masker.h"

#include <map>
#include <utility>
#include <vector>

#include "lib/config/credentials.h"
#include "lib/crypto/crypto.h"

namespace agentvault::planner {
namespace {

// About 10 MiB.
constexpr size_t kMaxCleanTexts = 100'000;

// Long base64 matches a rule by chance, and a mask would corrupt it.
bool IsEncoded(const Json& object, const std::string& name) {
  return name == "url" || name == "image_url" || name == "file_data" ||
         name == "encrypted_content" ||
         (name == "data" && TextOf(object, "type") != "text");
}

void AddTexts(Json& value, std::vector<std::string*>& texts) {
  if (value.is_string()) texts.push_back(value.get_ptr<std::string*>());
  if (value.is_array()) {
    for (Json& item : value) AddTexts(item, texts);
  }
  if (!value.is_object()) return;
  for (auto& [name, member] : value.get_ref<Json::object_t&>()) {
    if (!IsEncoded(value, name)) AddTexts(member, texts);
  }
}

struct RequestTexts {
  std::vector<std::string*> agents;
  std::vector<std::string*> models;
};

RequestTexts TextsOf(const Adapter& adapter, Json& request) {
  RequestTexts texts;
  for (auto& [name, member] : request.get_ref<Json::object_t&>()) {
    if (name == adapter.list_name() && member.is_array()) {
      for (Json& item : member)
        AddTexts(item, adapter.IsByModel(item) ? texts.models : texts.agents);
    } else if (name == adapter.list_name() ||
               name == adapter.instructions_name()) {
      AddTexts(member, texts.agents);
    }
  }
  return texts;
}

}  // namespace

std::string RequestMasker::Masked(const std::string& text) {
  std::string hash = Sha256({text});
  if (const std::scoped_lock lock(mutex_); clean_.contains(hash)) return text;
  std::string masked = MaskCredentials(text);
  if (masked == text) {
    const std::scoped_lock lock(mutex_);
    if (clean_.size() == kMaxCleanTexts) clean_.clear();
    clean_.insert(std::move(hash));
  }
  return masked;
}

void RequestMasker::Mask(const Adapter& adapter, Json& request,
                         std::string& body) {
  const RequestTexts texts = TextsOf(adapter, request);
  std::map<std::string, std::string> masks;
  for (const std::string* text : texts.agents) {
    if (std::string masked = Masked(*text); masked != *text)
      masks.emplace(*text, std::move(masked));
  }
  // The provider has what the model wrote already.
  for (const std::string* text : texts.models) masks.erase(*text);
  if (masks.empty()) return;
  for (std::string* text : texts.agents) {
    if (const auto mask = masks.find(*text); mask != masks.end())
      *text = mask->second;
  }
  body = ReplaceJsonStrings(body, masks);
}

}  // namespace agentvault::planner
