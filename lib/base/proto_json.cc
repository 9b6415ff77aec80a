#include "lib/base/proto_json.h"

#include <cstdint>
#include <limits>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "google/protobuf/descriptor.h"
#include "lib/base/text.h"

namespace agentvault {
namespace {

using google::protobuf::EnumDescriptor;
using google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;

// Past this, a JSON number is no longer exact in every language.
constexpr uint64_t kMaxExact = (uint64_t{1} << 53) - 1;

Json Render(const Message& message, bool full);

// `index` is -1 for a field that is not repeated.
Json RenderValue(const Message& message, const Field* field, int index,
                 bool full) {
  const auto& r = *message.GetReflection();
  const bool one = index < 0;
  switch (field->cpp_type()) {
    case Field::CPPTYPE_MESSAGE:
      return Render(one ? r.GetMessage(message, field)
                        : r.GetRepeatedMessage(message, field, index),
                    full);
    case Field::CPPTYPE_STRING:
      return ToUtf8(one ? r.GetString(message, field)
                        : r.GetRepeatedString(message, field, index));
    case Field::CPPTYPE_ENUM: {
      const int number = one ? r.GetEnumValue(message, field)
                             : r.GetRepeatedEnumValue(message, field, index);
      return number == 0 ? Json() : Json(EnumName(*field->enum_type(), number));
    }
    case Field::CPPTYPE_BOOL:
      return one ? r.GetBool(message, field)
                 : r.GetRepeatedBool(message, field, index);
    case Field::CPPTYPE_UINT32:
      return one ? r.GetUInt32(message, field)
                 : r.GetRepeatedUInt32(message, field, index);
    case Field::CPPTYPE_UINT64:
      return one ? r.GetUInt64(message, field)
                 : r.GetRepeatedUInt64(message, field, index);
    default:  // Our messages have no signed or fractional numbers.
      return nullptr;
  }
}

Json RenderRepeated(const Message& message, const Field* field, bool full) {
  Json all = field->is_map() ? Json::object() : Json::array();
  for (int i = 0; i < message.GetReflection()->FieldSize(message, field); ++i) {
    if (field->is_map()) {
      const Message& entry =
          message.GetReflection()->GetRepeatedMessage(message, field, i);
      const auto* type = field->message_type();
      all[entry.GetReflection()->GetString(entry, type->map_key())] =
          RenderValue(entry, type->map_value(), -1, full);
    } else {
      all.push_back(RenderValue(message, field, i, full));
    }
  }
  return all;
}

Json Render(const Message& message, bool full) {
  const auto& reflection = *message.GetReflection();
  Json object = Json::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field* field = message.GetDescriptor()->field(i);
    const bool present = field->is_repeated()
                             ? reflection.FieldSize(message, field) > 0
                             : reflection.HasField(message, field);
    if (!present && !full) continue;
    Json& member = object[field->name()];
    if (field->is_repeated()) {
      member = RenderRepeated(message, field, full);
    } else if (present || !field->has_presence()) {
      member = RenderValue(message, field, -1, full);
      if (field->type() != Field::TYPE_BYTES) continue;
      if (const std::string bytes = reflection.GetString(message, field);
          !IsUtf8(bytes)) {
        object[field->name() + "_base64"] = absl::Base64Escape(bytes);
      }
    }
  }
  return object;
}

absl::Status Merge(const Json& value, Message& message,
                   const std::string& path);

absl::Status Expected(const std::string& path, absl::string_view what,
                      const Json& found) {
  return Invalid(path, path.empty() ? "" : ": ", "expected ", what, ", not ",
                 found.is_structured() ? absl::StrCat("an ", found.type_name())
                                       : OneLine(DumpJson(found), 60));
}

absl::Status MergeNumber(const Json& value, Message& message,
                         const Field* field, const std::string& path) {
  const auto& r = *message.GetReflection();
  const bool wide = field->cpp_type() == Field::CPPTYPE_UINT64;
  const uint64_t most = wide ? kMaxExact : std::numeric_limits<uint32_t>::max();
  if (!value.is_number_integer() || value < 0 || value.get<uint64_t>() > most) {
    return Expected(path, absl::StrCat("a whole number from 0 to ", most),
                    value);
  }
  if (wide) {
    field->is_repeated() ? r.AddUInt64(&message, field, value)
                         : r.SetUInt64(&message, field, value);
  } else {
    field->is_repeated() ? r.AddUInt32(&message, field, value)
                         : r.SetUInt32(&message, field, value);
  }
  return absl::OkStatus();
}

// Sets the field, or adds to it if it is repeated.
absl::Status MergeValue(const Json& value, Message& message, const Field* field,
                        const std::string& path) {
  const auto& r = *message.GetReflection();
  const bool add = field->is_repeated();
  switch (field->cpp_type()) {
    case Field::CPPTYPE_MESSAGE:
      return Merge(value,
                   add ? *r.AddMessage(&message, field)
                       : *r.MutableMessage(&message, field),
                   path);
    case Field::CPPTYPE_STRING:
      if (!value.is_string()) return Expected(path, "a string", value);
      add ? r.AddString(&message, field, value.get<std::string>())
          : r.SetString(&message, field, value.get<std::string>());
      return absl::OkStatus();
    case Field::CPPTYPE_ENUM: {
      if (!value.is_string()) return Expected(path, "a string", value);
      const auto number =
          ParseEnum(*field->enum_type(), value.get_ref<const std::string&>());
      if (!number.ok()) return Annotate(number.status(), path);
      add ? r.AddEnumValue(&message, field, *number)
          : r.SetEnumValue(&message, field, *number);
      return absl::OkStatus();
    }
    case Field::CPPTYPE_BOOL:
      if (!value.is_boolean()) return Expected(path, "true or false", value);
      add ? r.AddBool(&message, field, value)
          : r.SetBool(&message, field, value);
      return absl::OkStatus();
    default:
      return MergeNumber(value, message, field, path);
  }
}

absl::Status MergeField(const Json& value, Message& message, const Field* field,
                        const std::string& path) {
  const auto& reflection = *message.GetReflection();
  if (const auto* choice = field->real_containing_oneof()) {
    const Field* chosen = reflection.GetOneofFieldDescriptor(message, choice);
    if (chosen != nullptr && chosen != field) {
      return Invalid(path, ": cannot be set together with ", chosen->name());
    }
  }
  if (!field->is_repeated()) return MergeValue(value, message, field, path);
  reflection.ClearField(&message, field);
  if (field->is_map()) {
    if (!value.is_object()) return Expected(path, "an object", value);
    for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
      Message& entry = *reflection.AddMessage(&message, field);
      const auto* type = field->message_type();
      entry.GetReflection()->SetString(&entry, type->map_key(), name);
      RETURN_IF_ERROR(MergeValue(member, entry, type->map_value(),
                                 absl::StrCat(path, ".", OneLine(name))));
    }
    return absl::OkStatus();
  }
  if (!value.is_array()) return Expected(path, "a list", value);
  for (size_t i = 0; i < value.size(); ++i) {
    RETURN_IF_ERROR(
        MergeValue(value[i], message, field, absl::StrCat(path, "[", i, "]")));
  }
  return absl::OkStatus();
}

absl::Status Merge(const Json& value, Message& message,
                   const std::string& path) {
  if (!value.is_object()) return Expected(path, "an object", value);
  const auto& type = *message.GetDescriptor();
  for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
    const std::string here = absl::StrCat(path, path.empty() ? "" : ".", name);
    const Field* field = type.FindFieldByName(name);
    if (field == nullptr) {
      std::vector<std::string> known;
      known.reserve(type.field_count());
      for (int i = 0; i < type.field_count(); ++i) {
        known.push_back(type.field(i)->name());
      }
      return Invalid(OneLine(here), ": unknown name; expected one of ",
                     absl::StrJoin(known, ", "));
    }
    if (member.is_null()) continue;
    RETURN_IF_ERROR(MergeField(member, message, field, here));
  }
  return absl::OkStatus();
}

}  // namespace

Json ToCompactJson(const Message& message) { return Render(message, false); }

Json ToFullJson(const Message& message) { return Render(message, true); }

std::string ToStoredJson(const Message& message) {
  // Cannot fail: Render makes only UTF-8 and whole numbers.
  return *CanonicalJson(ToCompactJson(message));
}

absl::Status MergeJson(const Json& value, Message& message) {
  return Merge(value, message, "");
}

std::string EnumName(const EnumDescriptor& type, int number) {
  const auto* value = type.FindValueByNumber(number);
  if (value == nullptr) return absl::StrCat(number);
  // Every enum starts with PREFIX_UNSPECIFIED.
  const size_t prefix = type.value(0)->name().rfind('_') + 1;
  return absl::AsciiStrToLower(value->name().substr(prefix));
}

absl::StatusOr<int> ParseEnum(const EnumDescriptor& type,
                              absl::string_view name) {
  std::vector<std::string> known;
  for (int i = 1; i < type.value_count(); ++i) {
    known.push_back(EnumName(type, type.value(i)->number()));
    if (known.back() == name) return type.value(i)->number();
  }
  return Invalid("'", OneLine(name, 60), "' is not one of ",
                 absl::StrJoin(known, ", "));
}

}  // namespace agentvault
