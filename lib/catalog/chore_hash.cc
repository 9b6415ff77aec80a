#include "lib/catalog/chore_hash.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "lib/base/proto_json.h"
#include "lib/catalog/catalog.h"
#include "lib/catalog/releases.h"
#include "lib/crypto/crypto.h"

namespace agentvault {
namespace {

// This release hashed built-in definitions in full, and stored grants hold
// those hashes. So its definitions stand for their names for good.
constexpr const char* kFirstRelease = "0.1.0";

// Without its tools' definitions, or what comes from a server's pin.
Json AsWritten(v1::Chore chore) {
  for (v1::McpServer& server : *chore.mutable_mcp_servers())
    server.clear_listing();
  chore.clear_definitions();
  return ToCompactJson(chore);
}

// A grant weighs what could leak, and public data cannot. The tool's pin still
// covers it.
Json AsWritten(v1::Tool tool) {
  tool.clear_public_data();
  return ToCompactJson(tool);
}

// The built-in chores, or the built-in tools, of every release so far.
class BuiltIns {
 public:
  template <typename Definitions>
  void Add(const Definitions& definitions, bool is_first_release) {
    for (const auto& definition : definitions) {
      const Json written = AsWritten(definition);
      known_.insert(written);
      if (is_first_release) first_[definition.name()] = written;
    }
  }

  bool Contains(const Json& written) const { return known_.contains(written); }

  // What is hashed in place of any version of it. No definition has the member
  // "built_in", so none can be mistaken for this.
  Json StandIn(const std::string& name) const {
    const auto first = first_.find(name);
    return first == first_.end() ? Json{{"built_in", name}} : first->second;
  }

 private:
  std::set<Json> known_;
  std::map<std::string, Json> first_;
};

struct Releases {
  Releases() {
    Add(ShippedCatalog(), false);
    for (const auto& [version, catalog] : EarlierReleases())
      Add(catalog, version == kFirstRelease);
  }
  void Add(const v1::Catalog& catalog, bool is_first) {
    chores.Add(catalog.chores(), is_first);
    tools.Add(catalog.tools(), is_first);
  }

  BuiltIns chores;
  BuiltIns tools;
};

}  // namespace

std::string ChoreHash(const v1::Chore& chore) {
  static const Releases kReleases;
  Json written = AsWritten(chore);
  // Steps use the definitions, so they must be those of the listed tools.
  const bool is_built_in =
      kReleases.chores.Contains(written) &&
      std::ranges::equal(chore.tools(), chore.definitions(), {}, {},
                         &v1::Tool::name) &&
      std::ranges::all_of(chore.definitions(), &std::string::empty,
                          &v1::Tool::mcp_server);

  std::vector<Json> definitions;
  if (is_built_in) {
    // Which built-in tools it has is the release's choice too.
    written = kReleases.chores.StandIn(chore.name());
    for (const Json& name : Member(written, "tools"))
      definitions.push_back(kReleases.tools.StandIn(name.get<std::string>()));
  }
  for (const v1::Tool& tool : chore.definitions()) {
    if (!tool.mcp_server().empty()) continue;
    const Json own = AsWritten(tool);
    const Json stand_in = kReleases.tools.StandIn(tool.name());
    if (kReleases.tools.Contains(own)) {
      if (!is_built_in) definitions.push_back(stand_in);
    } else if (const auto replaced = std::ranges::find(definitions, stand_in);
               is_built_in && replaced != definitions.end()) {
      *replaced = own;
    } else {
      definitions.push_back(own);
    }
  }
  if (!definitions.empty()) written["definitions"] = definitions;
  return HashId({CanonicalJson(written).value()});
}

bool IsBuiltIn(const v1::Chore& chore) {
  const absl::StatusOr<v1::Chore> shipped =
      ChooseChore(ShippedCatalog(), chore.name(), "");
  return shipped.ok() && ChoreHash(*shipped) == ChoreHash(chore);
}

}  // namespace agentvault
