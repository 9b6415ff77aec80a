#include "lib/base/json.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/base/status.h"
#include "lib/base/text.h"
#include "unicode/unistr.h"

namespace agentvault {
namespace {

constexpr int kMaxDepth = 64;

constexpr size_t kMaxValues = 1'000'000;

// The library's own builder takes a repeated name, has no limits, and is
// quadratic once it has a callback.
class StrictBuilder : public nlohmann::json_sax<Json> {
 public:
  explicit StrictBuilder(Json& root) : next_(&root) {}

  bool null() override { return Add(nullptr); }
  bool boolean(bool value) override { return Add(value); }
  bool number_integer(number_integer_t value) override { return Add(value); }
  bool number_unsigned(number_unsigned_t value) override { return Add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    return Add(value);
  }
  bool string(string_t& value) override { return Add(value); }
  bool binary(binary_t& value) override { return Add(value); }
  bool start_object(size_t /*size*/) override { return Enter(Json::object()); }
  bool start_array(size_t /*size*/) override { return Enter(Json::array()); }
  bool end_object() override { return Leave(); }
  bool end_array() override { return Leave(); }

  bool key(string_t& name) override {
    const auto [member, is_new] = open_.back()->emplace(name, nullptr);
    next_ = &*member;
    return is_new || Refuse("the name " + DumpJson(name) + " appears twice");
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string message = error.what();
    return Refuse(message.substr(message.find("] ") +
                                 2));  // Past the library's own code.
  }

  const std::string& problem() const { return problem_; }

 private:
  bool Add(Json value) {
    if (++values_ > kMaxValues)
      return Refuse("it has more than 1,000,000 values");
    if (!open_.empty() && open_.back()->is_array())
      next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }

  bool Enter(Json container) {
    if (std::ssize(open_) == kMaxDepth)
      return Refuse("it nests deeper than 64 levels");
    if (!Add(std::move(container))) return false;
    open_.push_back(next_);
    return true;
  }

  bool Leave() {
    open_.pop_back();
    return true;
  }

  bool Refuse(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }

  // Only the innermost grows, so none of the others moves.
  std::vector<Json*> open_;
  Json* next_;
  size_t values_ = 0;
  std::string problem_;
};

// ECMAScript's layout of the shortest digits that read back as `value`.
std::string FormatNumber(double value) {
  if (value == 0) return "0";
  if (value < 0) return "-" + FormatNumber(-value);
  std::array<char, 32> buffer;
  char* end = std::to_chars(buffer.begin(), buffer.end(), value,
                            std::chars_format::scientific)
                  .ptr;
  char* mark = std::find(buffer.begin(), end, 'e');
  std::string digits(buffer.begin(), mark);
  std::erase(digits, '.');
  const int point = std::stoi(std::string(mark + 1, end)) + 1;
  const int count = static_cast<int>(digits.size());
  if (count <= point && point <= 21) return digits.append(point - count, '0');
  if (0 < point && point <= 21) return digits.insert(point, ".");
  if (-6 < point && point <= 0) return "0." + std::string(-point, '0') + digits;
  if (count > 1) digits.insert(1, ".");
  return absl::StrFormat("%se%+d", digits, point - 1);
}

// RFC 8785 sorts names by their UTF-16 code units.
bool BeforeInUtf16(const std::string& a, const std::string& b) {
  return icu::UnicodeString::fromUTF8(a) < icu::UnicodeString::fromUTF8(b);
}

bool IsAscii(absl::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

// Not DumpJson, which takes longer to set up than most strings take to write.
absl::Status AppendString(absl::string_view text, std::string& out) {
  if (!IsAscii(text) && !IsUtf8(text))
    return Invalid("a JSON string is not UTF-8");
  constexpr absl::string_view kSpecial = "\"\\\b\t\n\f\r";
  constexpr absl::string_view kLetters = "\"\\btnfr";
  out += '"';
  const char* copied = text.begin();
  for (const char& c : text) {
    if (static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\') continue;
    out.append(copied, &c - copied);
    copied = &c + 1;
    if (const size_t at = kSpecial.find(c); at != std::string::npos) {
      out += {'\\', kLetters[at]};
    } else {
      absl::StrAppendFormat(&out, "\\u%04x", c);
    }
  }
  out.append(copied, text.end() - copied);
  out += '"';
  return absl::OkStatus();
}

absl::Status AppendCanonical(const Json& value, std::string& out);

absl::Status AppendObject(const Json::object_t& object, std::string& out) {
  std::vector<const Json::object_t::value_type*> members;
  members.reserve(object.size());
  bool in_order = true;
  for (const auto& member : object) {
    members.push_back(&member);
    // The object is sorted by bytes, which for ASCII is the same order.
    in_order = in_order && IsAscii(member.first);
  }
  if (!in_order) {
    std::ranges::sort(members, [](const auto* a, const auto* b) {
      return BeforeInUtf16(a->first, b->first);
    });
  }
  out += '{';
  for (const auto* member : members) {
    if (member != members.front()) out += ',';
    RETURN_IF_ERROR(AppendString(member->first, out));
    out += ':';
    RETURN_IF_ERROR(AppendCanonical(member->second, out));
  }
  out += '}';
  return absl::OkStatus();
}

absl::Status AppendCanonical(const Json& value, std::string& out) {
  if (value.is_object()) {
    return AppendObject(value.get_ref<const Json::object_t&>(), out);
  }
  if (value.is_string()) {
    return AppendString(value.get_ref<const std::string&>(), out);
  }
  if (value.is_array()) {
    out += '[';
    for (const Json& element : value) {
      if (&element != &value.front()) out += ',';
      RETURN_IF_ERROR(AppendCanonical(element, out));
    }
    out += ']';
  } else if (value.is_number()) {
    const auto number = value.get<double>();
    if (!std::isfinite(number)) return Invalid("a JSON number is not finite");
    out += FormatNumber(number);
  } else {
    out += DumpJson(value);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Json> ParseJson(absl::string_view text) {
  // The library would take it for the end, and ignore what follows.
  if (text.find('\0') != absl::string_view::npos) {
    return Invalid("malformed JSON: it contains a NUL byte");
  }
  Json value;
  StrictBuilder builder(value);
  if (!Json::sax_parse(text.begin(), text.end(), &builder))
    return Invalid("malformed JSON: ", OneLine(builder.problem()));
  return value;
}

std::string DumpJson(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string ReplaceJsonStrings(
    absl::string_view json,
    const std::map<std::string, std::string>& replacements) {
  std::string replaced;
  size_t copied = 0;
  for (size_t start = json.find('"'); start < json.size();) {
    size_t end = start + 1;
    while (json[end] != '"') end += json[end] == '\\' ? 2 : 1;
    const absl::string_view literal = json.substr(start, ++end - start);
    const auto found =
        replacements.find(Json::parse(literal).get_ref<const std::string&>());
    if (found != replacements.end()) {
      absl::StrAppend(&replaced, json.substr(copied, start - copied),
                      DumpJson(found->second));
      copied = end;
    }
    start = json.find('"', end);
  }
  absl::StrAppend(&replaced, json.substr(copied));
  return replaced;
}

absl::StatusOr<std::string> CanonicalJson(const Json& value) {
  std::string out;
  RETURN_IF_ERROR(AppendCanonical(value, out));
  return out;
}

const Json& Member(const Json& object, const char* name) {
  static const Json kNull;
  const auto member = object.find(name);
  return member == object.end() ? kNull : *member;
}

std::string TextOf(const Json& object, const char* name) {
  const Json& member = Member(object, name);
  return member.is_string() ? member.get<std::string>() : "";
}

uint64_t CountOf(const Json& object, const char* name) {
  const Json& member = Member(object, name);
  return member.is_number_integer() && member >= 0 ? member.get<uint64_t>() : 0;
}

}  // namespace agentvault
