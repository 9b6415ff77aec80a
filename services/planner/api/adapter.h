#ifndef SERVICES_PLANNER_API_ADAPTER_H_
#define SERVICES_PLANNER_API_ADAPTER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/json.h"
#include "services/planner/api/conversation.h"
#include "services/planner/api/dialect.h"

namespace agentvault::planner {

// What a request needs besides its prompt.
struct CallOptions {
  std::string model;
  uint64_t max_output_tokens = 0;
  // Such as "high". Empty means the adapter's default.
  std::string reasoning = {};
  // Equal for the requests that share a prefix.
  std::string cache_key = {};
};

// One wire API. Its readers take any JSON, since a server may send anything.
// Thread-safe.
class Adapter {
 public:
  static const Adapter& For(LlmApi api);

  virtual ~Adapter() = default;

  // What follows the base URL, and the request's member that lists messages.
  virtual const char* path() const = 0;
  virtual const char* list_name() const = 0;

  // The request without that list.
  virtual Json Options(const Prompt& prompt, const CallOptions& call,
                       const Dialect& dialect) const = 0;
  virtual Json::array_t Messages(const Prompt& prompt,
                                 const Dialect& dialect) const = 0;
  // Asks the provider to cache the request up to this, its last message.
  virtual void MarkEnd(Json& /*message*/) const {}

  // Undoes any such marks in a coding agent's message, so that it stays the
  // same from one request to the next.
  virtual void Unmark(Json& /*message*/) const {}
  // The request's member that has the instructions, if they are no message.
  virtual const char* instructions_name() const { return ""; }
  // True for a message that the model wrote.
  virtual bool IsByModel(const Json& message) const {
    return TextOf(message, "role") == "assistant";
  }
  // True only for a tool's definition that leaves running it to the client.
  virtual bool RunsInClient(const Json& tool) const = 0;

  struct Assembled {
    // What the server would have sent without streaming.
    Json body = Json::object();
    // The stream reached its end.
    bool whole = false;
  };
  virtual Assembled Assemble(const std::vector<Json>& events) const = 0;

  // Nothing if `body` is not an answer. A call that lacks an id is given one
  // that is made from `seed`.
  virtual std::optional<Answer> AnswerIn(const Json& body,
                                         const std::string& seed) const = 0;
  virtual Usage UsageIn(const Json& body) const = 0;
};

const Adapter& ChatAdapter();
const Adapter& ResponsesAdapter();
const Adapter& AnthropicAdapter();

// ---- For the adapters.

// Empty unless that member is a list.
const Json::array_t& ListOf(const Json& object, const char* name);

// Adds a piece of streamed text to that member of `whole`, an object.
void AppendText(Json& whole, const std::string& name, const Json& piece);

// The `text` of each of these parts that has this type.
std::string TextOfParts(const Json::array_t& parts, const char* type);

// Some servers send arguments as an object, and not as its text.
std::string ArgumentsText(const Json& arguments);

// Some servers refuse to take back arguments that are not a JSON object.
std::string AcceptableArguments(const std::string& text);

// Empty unless `text` is a JSON object.
Json ObjectOrEmpty(const std::string& text);

// Gives `call` an id in that member, if it has none, and returns the id.
std::string EnsureCallId(Json& call, const char* name, const std::string& seed,
                         size_t index);

// Copies those of these members that `from` has.
void CopyMembers(const Json& from, std::initializer_list<const char*> names,
                 Json& to);

}  // namespace agentvault::planner

#endif  // SERVICES_PLANNER_API_ADAPTER_H_
