#include "proxy/state/state_dir.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "proxy/state/state_log.h"

namespace mpp {
namespace {

namespace fs = std::filesystem;
using std::string_literals::operator""s;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string bytes_of(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

class StateDirTest : public testing::Test {
 protected:
  StateDirTest() {
    std::string name = testing::TempDir() + "state-XXXXXX";
    root_ = mkdtemp(name.data());
    dir_ = root_ / "made/here";
    file_ = dir_ / "state";
  }
  ~StateDirTest() override { fs::remove_all(root_); }

  StateLog open() { return StateLog(open_state_dir(dir_)); }
  void plant(const std::string& bytes) {
    fs::create_directories(dir_);
    std::ofstream(file_, std::ios::binary) << bytes;
  }
  void expect_refused(const std::string& bytes, const std::string& cause) {
    plant(bytes);
    EXPECT_THAT([&] { open(); },
                ThrowsMessage<StateError>(testing::AllOf(HasSubstr(cause), HasSubstr(file_))));
    EXPECT_EQ(bytes_of(file_), bytes);
    EXPECT_EQ(std::distance(fs::directory_iterator(dir_), {}), 1);
  }

  const std::string fixture_ = bytes_of(MPP_SOURCE_DIR "/tests/unit/proxy/state/format-1.state");
  const Archived in_fixture_{{"framework/a", "second"}, {"empty", ""}, {"bytes/\0\xff"s, "\0\n\xff"s}};
  fs::path root_, dir_, file_;
};

TEST_F(StateDirTest, OpensFormat1) {
  plant(fixture_);
  EXPECT_EQ(open().entries(), in_fixture_);
}

TEST_F(StateDirTest, KeepsChangesAndIsClosedToOthers) {
  open().commit({{"a", "1"}, {"b", "2"}});
  open().commit({{"a", std::nullopt}, {"c", ""}});
  EXPECT_EQ(open().entries(), (Archived{{"b", "2"}, {"c", ""}}));
  EXPECT_EQ(fs::status(dir_).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(file_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(StateDirTest, HasOneHolderAtATime) {
  const StateLog first = open();
  EXPECT_THAT([&] { open(); }, ThrowsMessage<StateError>(HasSubstr("in use by another process")));
}

TEST_F(StateDirTest, RefusesEveryTruncation) {
  for (std::size_t size = 0; size < fixture_.size(); ++size)
    expect_refused(fixture_.substr(0, size), "damaged");
}

TEST_F(StateDirTest, RefusesEveryChangedByte) {
  for (std::size_t at = 0; at < fixture_.size(); ++at) {
    std::string changed = fixture_;
    changed[at] ^= 1;
    expect_refused(changed, "damaged");
  }
}

TEST_F(StateDirTest, RefusesANewerFormat) {
  expect_refused("mesos-policy-proxy state 3\n", "format 3, from a newer");
}

TEST_F(StateDirTest, IgnoresAWriteThatWasTornAtAnyByte) {
  plant(fixture_);
  open().commit({{"framework/a", "third"}, {"empty", std::nullopt}});
  const std::string appended = bytes_of(file_).substr(fixture_.size());
  ASSERT_FALSE(appended.empty());
  for (std::size_t size = 1; size <= appended.size(); ++size) {
    plant(fixture_ + appended.substr(0, size));
    EXPECT_EQ(open().entries(), in_fixture_);
  }
  open().commit({{"z", ""}});
  EXPECT_EQ(open().entries().size(), in_fixture_.size() + 1);
}

TEST_F(StateDirTest, WritesAnewAFileThatWasRemovedUnderIt) {
  {
    StateLog log = open();
    log.commit({{"a", "1"}});
    fs::remove(file_);
    EXPECT_THROW(log.commit({{"b", "2"}}), StateError);
    log.commit({});
  }
  EXPECT_EQ(open().entries(), (Archived{{"a", "1"}, {"b", "2"}}));
}

TEST(DefaultStateDir, FollowsSystemdThenXdgThenHome) {
  const struct {
    const char *systemd, *xdg, *expected;
  } cases[] = {
      {"/var/lib/p:/var/lib/q", "/x", "/var/lib/p"},
      {"", "/x", "/x/mesos-policy-proxy"},
      {"", "relative", "/home/u/.local/state/mesos-policy-proxy"},
  };
  setenv("HOME", "/home/u", 1);
  for (const auto& c : cases) {
    setenv("STATE_DIRECTORY", c.systemd, 1);
    setenv("XDG_STATE_HOME", c.xdg, 1);
    EXPECT_EQ(default_state_dir(), c.expected);
  }
  unsetenv("HOME");
  EXPECT_THROW(static_cast<void>(default_state_dir()), StateError);
}

}  // namespace
}  // namespace mpp
