#include "lib/record/quick_decoder.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "lib/base/json.h"
#include "lib/base/proto_json.h"

namespace agentvault {
namespace {

using google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;

// Each method takes its part off the front of the text, or returns false. Only
// what ToStoredJson writes is taken. The schema has no cycles, which bounds the
// recursion.
class Decoder {
 public:
  explicit Decoder(absl::string_view text) : rest_(text) {}

  bool Commit(v1::Commit& commit) {
    // The kind comes after the body, and no later member can hold a quote.
    constexpr absl::string_view kKind = R"(,"kind":)";
    std::string kind;
    const size_t at = rest_.rfind(kKind);
    if (at == absl::string_view::npos ||
        !Decoder(rest_.substr(at + kKind.size())).Text(kind)) {
      return false;
    }
    const Field* body = v1::Commit::descriptor()->FindFieldByName(kind);
    if (body == nullptr || body->containing_oneof() == nullptr) return false;

    const size_t after_body = rest_.size() - at;
    const auto member = [&](int number) {
      return Member(commit,
                    *v1::Commit::descriptor()->FindFieldByNumber(number));
    };
    return Take(R"({"author":)") && member(v1::Commit::kAuthorFieldNumber) &&
           Take(R"(,"body":)") && Member(commit, *body) &&
           rest_.size() == after_body && Take(kKind) && Text(kind) &&
           (!Take(R"(,"parents":)") ||
            member(v1::Commit::kParentsFieldNumber)) &&
           (!Take(R"(,"task":)") || member(v1::Commit::kTaskFieldNumber)) &&
           Take(R"(,"time":)") && member(v1::Commit::kTimeFieldNumber) &&
           Take(R"(,"version":)") && member(v1::Commit::kVersionFieldNumber) &&
           rest_ == "}";
  }

 private:
  bool Take(absl::string_view token) {
    return absl::ConsumePrefix(&rest_, token);
  }

  bool Text(std::string& text) {
    if (!Take("\"")) return false;
    const size_t size = std::ranges::find_if(rest_,
                                             [](unsigned char c) {
                                               return c < ' ' || c > '~' ||
                                                      c == '"' || c == '\\';
                                             }) -
                        rest_.begin();
    text.assign(rest_.data(), size);
    rest_.remove_prefix(size);
    return Take("\"");
  }

  template <typename Integer>
  bool Number(Integer& number) {
    // Any number of up to 15 digits is exact in JSON.
    const auto [end, error] =
        std::from_chars(rest_.begin(), rest_.end(), number);
    const size_t digits = end - rest_.begin();
    if (error != std::errc() || digits > 15 ||
        (digits > 1 && rest_[0] == '0')) {
      return false;
    }
    rest_.remove_prefix(digits);
    return true;
  }

  // Calls `read_value` after each name. They must rise.
  template <typename Reader>
  bool Members(const Reader& read_value) {
    std::string previous;
    std::string name;
    do {
      if (!Text(name) || name <= previous || !Take(":") || !read_value(name)) {
        return false;
      }
      previous.swap(name);
    } while (Take(","));
    return Take("}");
  }

  bool Object(Message& message) {
    return Take("{") &&
           (Take("}") || Members([&, type = message.GetDescriptor()](
                                     const std::string& name) {
              const Field* field = type->FindFieldByName(name);
              return field != nullptr && Member(message, *field);
            }));
  }

  bool Member(Message& message, const Field& field) {
    const auto& reflection = *message.GetReflection();
    if (field.is_map()) {
      return Take("{") && Members([&](const std::string& name) {
               Message& entry = *reflection.AddMessage(&message, &field);
               entry.GetReflection()->SetString(
                   &entry, field.message_type()->map_key(), name);
               return Value(entry, *field.message_type()->map_value());
             });
    }
    if (!field.is_repeated()) {
      const auto* choice = field.containing_oneof();
      // A value at its default would have been left out.
      return (choice == nullptr || !reflection.HasOneof(message, choice)) &&
             Value(message, field) && reflection.HasField(message, &field);
    }
    if (!Take("[")) return false;
    do {
      if (!Value(message, field)) return false;
    } while (Take(","));
    return Take("]");
  }

  bool Value(Message& message, const Field& field) {
    const auto& r = *message.GetReflection();
    const bool add = field.is_repeated();
    std::string text;
    uint32_t narrow = 0;
    uint64_t wide = 0;
    if (field.type() == Field::TYPE_MESSAGE) {
      return Object(add ? *r.AddMessage(&message, &field)
                        : *r.MutableMessage(&message, &field));
    }
    if (field.type() == Field::TYPE_STRING && Text(text)) {
      add ? r.AddString(&message, &field, std::move(text))
          : r.SetString(&message, &field, std::move(text));
    } else if (field.type() == Field::TYPE_ENUM && Text(text)) {
      const absl::StatusOr<int> number = ParseEnum(*field.enum_type(), text);
      if (!number.ok()) return false;
      add ? r.AddEnumValue(&message, &field, *number)
          : r.SetEnumValue(&message, &field, *number);
    } else if (field.type() == Field::TYPE_UINT32 && !add && Number(narrow)) {
      r.SetUInt32(&message, &field, narrow);
    } else if (field.type() == Field::TYPE_UINT64 && !add && Number(wide)) {
      r.SetUInt64(&message, &field, wide);
    } else if (field.type() == Field::TYPE_BOOL && !add && Take("true")) {
      r.SetBool(&message, &field, true);
    } else {
      return false;
    }
    return true;
  }

  absl::string_view rest_;
};

}  // namespace

bool DecodeQuickly(absl::string_view data, v1::Commit& commit) {
  return Decoder(data).Commit(commit);
}

}  // namespace agentvault
