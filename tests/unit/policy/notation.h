#pragma once

// Short ways to write messages in tests.

#include <google/protobuf/text_format.h>
#include <re2/re2.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "policy/mesos/resources.h"

namespace mpp::testing {

template <typename Message>
Message proto(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message)) throw std::invalid_argument(text);
  return message;
}

// As in "cpus:2 cpus(corp,corp/web+app):1 ports:[1-5] ip:{a} disk(dev+)[v1]:64". A plain role is a
// static reservation, and one with "+" a dynamic one, with a label if a word follows.
inline Resources resources(const std::string& text) {
  static const RE2 form(R"(\s*([\w-]+)(?:\(([^)]*)\))?(?:\[([\w-]+)\])?:(\S+))");
  Resources all;
  re2::StringPiece rest(text);
  for (std::string name, stack, volume, value; RE2::Consume(&rest, form, &name, &stack, &volume, &value);) {
    mesos::Resource& resource = *all.Add();
    resource.set_name(name);
    re2::StringPiece members(value);
    if (value.front() == '[') {
      resource.set_type(mesos::Value::RANGES);
      for (std::uint64_t first = 0, last = 0;
           RE2::FindAndConsume(&members, R"((\d+)-(\d+))", &first, &last);) {
        auto& range = *resource.mutable_ranges()->add_range();
        range.set_begin(first);
        range.set_end(last);
      }
    } else if (value.front() == '{') {
      resource.set_type(mesos::Value::SET);
      for (std::string item; RE2::FindAndConsume(&members, "([^{},]+)", &item);)
        resource.mutable_set()->add_item(item);
    } else {
      resource = scalar_resource(name, to_milli(std::stod(value)));
    }
    re2::StringPiece roles(stack);
    for (std::string role, plus, label;
         RE2::FindAndConsume(&roles, R"(([^,+]+)(\+?)([^,]*))", &role, &plus, &label);) {
      Reservation& reservation = *resource.add_reservations();
      reservation.set_role(role);
      reservation.set_type(plus.empty() ? Reservation::STATIC : Reservation::DYNAMIC);
      if (!label.empty()) reservation.mutable_labels()->add_labels()->set_key(label);
    }
    if (!volume.empty()) resource.mutable_disk()->mutable_persistence()->set_id(volume);
  }
  return all;
}

// Sorted, and with only the last role of each reservation.
inline std::string text_of(const Resources& all) {
  std::vector<std::string> texts;
  for (const mesos::Resource& resource : all) texts.push_back(resource_text(resource));
  std::sort(texts.begin(), texts.end());
  std::string joined;
  for (const std::string& text : texts) joined.append(joined.empty() ? "" : " ").append(text);
  return joined;
}

}  // namespace mpp::testing
