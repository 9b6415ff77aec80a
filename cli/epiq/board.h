#ifndef CLI_EPIQ_BOARD_H_
#define CLI_EPIQ_BOARD_H_

#include <map>
#include <string>
#include <vector>

#include "lib/base/json.h"

namespace agentvault::cli {

// An Epiq board, replayed from its event logs. Events are unsigned, and anyone
// who can push can write any of them.
class Board {
 public:
  struct Node {
    std::string kind;  // "board", "swimlane", "issue" or "comment".
    std::string name;
    std::string parent;
    std::string description;
    std::string rank;
    bool deleted = false;
  };

  // `lines` are those of all the logs, in any order.
  explicit Board(const std::vector<std::string>& lines);

  const std::map<std::string, Node>& nodes() const { return nodes_; }
  // The id of the first lane with that name, whatever its case, or "".
  std::string Lane(const std::string& name) const;
  // A rank that sorts after all of that node's children.
  std::string RankAtEnd(const std::string& parent) const;

  // Applies a new event, and adds its line to `written`.
  void Write(const char* action, const Json& payload);
  const std::string& written() const { return written_; }

 private:
  void Apply(const Json& event);

  std::map<std::string, Node> nodes_;
  std::string last_event_;
  std::string written_;
};

// 26 characters of Crockford's base 32, one from each byte of the text's hash.
std::string EpiqId(const std::string& text);

}  // namespace agentvault::cli

#endif  // CLI_EPIQ_BOARD_H_
