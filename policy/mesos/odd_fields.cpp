#include "policy/mesos/odd_fields.h"

#include <deque>
#include <vector>

#include "policy/mesos/resource.pb.h"

namespace mpp {
namespace {

using FieldList = std::vector<const google::protobuf::FieldDescriptor*>;

// Every launch goes through it, so it makes a path only of what it finds, and uses its lists again.
class OddFieldSearch {
 public:
  OddFieldSearch(const std::string& name, OddFields& found, const OnField& on_field)
      : name_(name), found_(found), on_field_(on_field) {}

  void search(const google::protobuf::Message& message, std::size_t depth) {
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    if (!found_.unknown && !reflection.GetUnknownFields(message).empty()) found_.unknown = path(depth);
    if (levels_.size() == depth) levels_.emplace_back();
    Level& level = levels_[depth];
    reflection.ListFields(message, &level.fields);
    const std::function<std::string()> field_path = [this, depth] { return path(depth + 1); };
    for (const google::protobuf::FieldDescriptor* field : level.fields) {
      const bool is_text = field->type() == google::protobuf::FieldDescriptor::TYPE_STRING;
      const bool is_message = field->message_type() != nullptr;
      level.current = field;
      const bool repeated = field->is_repeated();
      const int count = repeated && (is_text || is_message) ? reflection.FieldSize(message, field) : 1;
      for (int i = 0; i < count; ++i) {
        FoundField one{*field, message, nullptr, nullptr, field_path};
        if (is_message) {
          one.message = repeated ? &reflection.GetRepeatedMessage(message, field, i)
                                 : &reflection.GetMessage(message, field);
        } else if (is_text) {
          one.text = repeated ? &reflection.GetRepeatedStringReference(message, field, i, &scratch_)
                              : &reflection.GetStringReference(message, field, &scratch_);
          if (!found_.nul && one.text->find('\0') != std::string::npos) found_.nul = field_path();
        }
        if (on_field_) on_field_(one);
        if (is_message && field->message_type() != opaque_) search(*one.message, depth + 1);
      }
    }
  }

 private:
  struct Level {
    FieldList fields;
    const google::protobuf::FieldDescriptor* current = nullptr;
  };

  [[nodiscard]] std::string path(std::size_t depth) const {
    std::string text = name_;
    for (std::size_t index = 0; index < depth; ++index)
      text.append(".").append(levels_[index].current->name());
    return text;
  }

  static inline thread_local std::deque<Level> levels_;  // by depth
  const google::protobuf::Descriptor* opaque_ = mesos::Opaque::descriptor();
  const std::string& name_;
  OddFields& found_;
  const OnField& on_field_;
  std::string scratch_;
};

}  // namespace

void find_odd_fields(const google::protobuf::Message& message, const std::string& name, OddFields& found,
                     const OnField& on_field) {
  OddFieldSearch(name, found, on_field).search(message, 0);
}

}  // namespace mpp
