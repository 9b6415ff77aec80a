#include "cli/epiq/board.h"

#include <algorithm>
#include <set>

#include "absl/numeric/int128.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "lib/crypto/crypto.h"

namespace agentvault::cli {
namespace {

constexpr absl::string_view kDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
constexpr int kTimeDigits = 10;

struct Event {
  std::string id;
  std::string text;
  std::string parent;
  Json json;
};

std::vector<Event> Parse(const std::vector<std::string>& lines) {
  std::vector<Event> events;
  for (const std::string& line : lines) {
    Json json = ParseJson(line).value_or(nullptr);
    const Json id = Member(json, "id");
    if (!id.is_array() || id.size() != 2 || !id[0].is_string()) continue;
    events.push_back({id[0], line,
                      id[1].is_string() ? id[1].get<std::string>() : "",
                      std::move(json)});
  }
  std::ranges::sort(events, {}, [](const Event& event) {
    return std::tie(event.id, event.text);
  });
  return events;
}

// Depth first along the parent ids: from the workspace, then from whatever has
// no known parent, and last from what is left in cycles.
std::vector<const Event*> InOrder(const std::vector<Event>& events) {
  std::map<std::string, std::vector<const Event*>> children;
  std::set<std::string> known;
  for (const Event& event : events) {
    children[event.parent].push_back(&event);
    known.insert(event.id);
  }
  std::vector<const Event*> order;
  std::set<std::string> emitted;
  for (int group = 0; group < 3; ++group) {
    for (const Event& root : events) {
      if (group == 0
              ? !(root.parent.empty() && root.json.contains("init.workspace"))
              : group == 1 && known.contains(root.parent))
        continue;
      for (std::vector<const Event*> stack = {&root}; !stack.empty();) {
        const Event* event = stack.back();
        stack.pop_back();
        if (!emitted.insert(event->id).second) continue;
        order.push_back(event);
        stack.insert(stack.end(), children[event->id].rbegin(),
                     children[event->id].rend());
      }
    }
  }
  return order;
}

std::string ToBase32(absl::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += kDigits[byte % 32];
  return text;
}

// It comes after its parent in time too, unless that is absurdly far ahead.
std::string NewUlid(const std::string& parent) {
  const uint64_t now = absl::ToUnixMillis(absl::Now());
  uint64_t before = 0;
  for (const char digit : parent.substr(0, kTimeDigits))
    before = before * 32 + kDigits.find(digit) % 32;
  uint64_t time = before >= now && before < now + 86'400'000 ? before + 1 : now;
  std::string id;
  for (int i = 0; i < kTimeDigits; ++i, time /= 32)
    id.insert(id.begin(), kDigits[time % 32]);
  return id + ToBase32(RandomBytes(16));
}

}  // namespace

std::string EpiqId(const std::string& text) {
  return ToBase32(Sha256({text}).substr(0, 26));
}

Board::Board(const std::vector<std::string>& lines) {
  const std::vector<Event> events = Parse(lines);
  for (const Event* event : InOrder(events)) {
    Apply(event->json);
    last_event_ = event->id;
  }
}

// Any other action, `connect.repo` above all, has no effect here.
void Board::Apply(const Json& event) {
  if (CountOf(event, "v") != 1 || event.size() != 3) return;
  for (const auto& member : event.items()) {
    const std::string& action = member.key();
    const Json& payload = member.value();
    const std::string id = TextOf(payload, "id");
    if (id.empty()) continue;
    if (action == "add.board" || action == "add.swimlane" ||
        action == "add.issue") {
      nodes_.try_emplace(
          id, Node{action.substr(4), TextOf(payload, "name"),
                   TextOf(payload, "parent"), "", TextOf(payload, "rank")});
    }
    if (action == "add.issue.comment") {
      nodes_.try_emplace(id, Node{"comment", "", TextOf(payload, "issue"),
                                  TextOf(payload, "md"), ""});
    }
    const auto node = nodes_.find(id);
    if (node == nodes_.end()) continue;
    if (action == "edit.title") node->second.name = TextOf(payload, "name");
    if (action == "edit.description")
      node->second.description = TextOf(payload, "md");
    if (action == "delete.node") node->second.deleted = true;
    if ((action == "move.node" || action == "close.issue" ||
         action == "reopen.issue") &&
        nodes_.contains(TextOf(payload, "parent"))) {
      node->second.parent = TextOf(payload, "parent");
      node->second.rank = TextOf(payload, "rank");
    }
  }
}

std::string Board::Lane(const std::string& name) const {
  for (const auto& [id, node] : nodes_) {
    const auto board = nodes_.find(node.parent);
    if (node.kind == "swimlane" && !node.deleted &&
        absl::EqualsIgnoreCase(node.name, name) && board != nodes_.end() &&
        !board->second.deleted)
      return id;
  }
  return "";
}

std::string Board::RankAtEnd(const std::string& parent) const {
  const absl::uint128 end = (absl::uint128(1) << 96) - 1;
  absl::uint128 last = 0;
  for (const auto& [id, node] : nodes_) {
    if (absl::uint128 rank = 0; node.parent == parent &&
                                absl::SimpleHexAtoi(node.rank, &rank) &&
                                rank <= end)
      last = std::max(last, rank);
  }
  // The midpoint would use the room up within a hundred tickets.
  return absl::StrFormat(
      "%024x", last == 0
                   ? end / 2
                   : last + std::min((end - last) / 2, absl::uint128(1) << 64));
}

void Board::Write(const char* action, const Json& payload) {
  const std::string id = NewUlid(last_event_);
  const Json event = {
      {"v", 1},
      {"id",
       Json::array({id, last_event_.empty() ? Json() : Json(last_event_)})},
      {action, payload}};
  Apply(event);
  last_event_ = id;
  written_ += DumpJson(event) + "\n";
}

}  // namespace agentvault::cli
