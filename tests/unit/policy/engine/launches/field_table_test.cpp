#include "policy/engine/launches/field_table.h"

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <set>

#include "policy/mesos/common.pb.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

using FieldNames = std::set<std::string>;  // as "TaskInfo.name"

// Every field that Mesos 1.11 has in a launch, at any depth.
FieldNames fields_of_a_launch() {
  constexpr std::string_view kPackage = "mesos.v1.";
  std::multimap<std::string, std::pair<std::string, std::string>> by_message;  // a field and its type
  std::ifstream file(MPP_SOURCE_DIR "/tests/sim/data/fields.tsv");
  for (std::string line; std::getline(file, line);) {
    const auto cells = words::split(line, '\t');
    if (cells.size() > 4 && !cells[1].empty())
      by_message.emplace(cells[0], std::pair(std::string(cells[1]), std::string(cells[4])));
  }
  FieldNames names;
  std::vector<std::string> open = {"mesos.v1.Offer.Operation.Launch", "mesos.v1.Offer.Operation.LaunchGroup"};
  while (!open.empty()) {
    const std::string message = open.back();
    open.pop_back();
    for (auto [field, end] = by_message.equal_range(message); field != end; ++field) {
      if (names.insert(message.substr(kPackage.size()) + '.' + field->second.first).second)
        open.push_back(field->second.second);
    }
  }
  return names;
}

std::multimap<std::string, const FieldRow*> rows_by_field_name() {
  std::multimap<std::string, const FieldRow*> rows;
  for (const FieldRow& row : field_rows()) {
    for (const std::string_view field : words::split(row.fields, ' '))
      rows.emplace(std::string(row.message).append(".").append(field), &row);
  }
  return rows;
}

TEST(FieldTable, HasOneRowForEveryFieldOfALaunchAndNoOther) {
  const FieldNames fields = fields_of_a_launch();
  const auto rows = rows_by_field_name();
  ASSERT_TRUE(fields.contains("RLimitInfo.RLimit.hard"));
  for (const std::string& field : fields) EXPECT_EQ(rows.count(field), 1U) << "rows for " << field;
  for (const auto& row : rows) EXPECT_TRUE(fields.contains(row.first)) << "Mesos has no " << row.first;
}

TEST(FieldTable, TheProxyReadsEveryFieldThatNeedsAJudgement) {
  using google::protobuf::FieldDescriptor;
  const auto& pool = *mesos::TaskInfo::descriptor()->file()->pool();
  for (const auto& [name, row] : rows_by_field_name()) {
    if (row->kind < ReadAs::kFlag) continue;
    const FieldDescriptor* field = pool.FindFieldByName("mesos." + name);
    ASSERT_NE(field, nullptr) << name;
    EXPECT_EQ(field_row(*field), row) << name;
    EXPECT_NE(row->readers, root_program::kNone) << name;
    EXPECT_NE(field->message_type(), mesos::Opaque::descriptor()) << name;
    if (row->kind <= ReadAs::kFileName || row->kind == ReadAs::kUser) {
      EXPECT_EQ(field->type(), FieldDescriptor::TYPE_STRING) << name;
    } else if (row->kind <= ReadAs::kNamespace) {
      const std::string value(row->value);
      EXPECT_TRUE(field->enum_type() ? field->enum_type()->FindValueByName(value) != nullptr
                                     : field->type() == FieldDescriptor::TYPE_BOOL && value == "true")
          << name;
    }
  }
}

}  // namespace
}  // namespace mpp
