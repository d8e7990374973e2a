#include "proxy/state/store.h"

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <vector>

#include "proxy/net/loop.h"

namespace mpp {
namespace {

struct Disk {
  std::optional<std::string> image;
  std::size_t written = 0;
  int writes = 0;
  std::atomic<bool> full = false;
};

class DiskMedium final : public Medium {
 public:
  explicit DiskMedium(Disk& disk) : disk_(disk) {}
  std::string name() const override { return "disk"; }
  std::optional<std::string> read() override { return disk_.image; }
  void append(std::string_view header, std::size_t offset, std::string_view records) override {
    write(std::string(header) + disk_.image->substr(header.size(), offset), records);
  }
  void replace(std::string_view header, std::string_view records) override {
    write(std::string(header), records);
  }

 private:
  void write(std::string start, std::string_view records) {
    if (disk_.full) throw StateError("no space");
    disk_.image = start.append(records);
    disk_.written += records.size();
    ++disk_.writes;
  }

  Disk& disk_;
};

class StoreTest : public testing::Test {
 protected:
  std::unique_ptr<Medium> medium() { return std::make_unique<DiskMedium>(disk_); }
  Archived on_disk() { return StateLog(medium()).entries(); }
  void await(const std::function<bool()>& done) {
    ASSERT_TRUE(loop_.run_until(done, std::chrono::seconds(30)));
  }
  bool flush(Store& store) {
    std::optional<bool> result;
    store.flush([&](bool durable) { result = durable; });
    EXPECT_FALSE(result) << "called back inside the call";
    await([&] { return result.has_value(); });
    return result.value_or(false);
  }

  Disk disk_;
  net::Loop loop_;
};

TEST_F(StoreTest, WritesOneTurnsChangesAsOneBatch) {
  Store store(loop_, StateLog(medium()));
  store.put("a", "1");
  store.put("b", "2");
  store.erase("a");
  EXPECT_FALSE(store.flushed());
  EXPECT_TRUE(flush(store));
  EXPECT_EQ(disk_.writes, 1);
  EXPECT_EQ(on_disk(), (Archived{{"b", "2"}}));

  store.put("b", "2");
  store.erase("a");
  EXPECT_TRUE(store.flushed());
}

TEST_F(StoreTest, WritesWhatIsLeftWhenItEnds) {
  Store(loop_, StateLog(medium())).put("a/x", "1");
  EXPECT_EQ(Store(loop_, StateLog(medium())).under("a/"), (Archived{{"x", "1"}}));
}

TEST_F(StoreTest, OutlastsAFullDisk) {
  int errors = 0;
  Store store(loop_, StateLog(medium()), [&] { ++errors; });
  store.put("before", "1");
  ASSERT_TRUE(flush(store));

  disk_.full = true;
  store.put("during", "2");
  EXPECT_FALSE(flush(store));
  store.erase("before");
  EXPECT_FALSE(flush(store));
  await([&] { return errors >= 2; });

  disk_.full = false;
  await([&] { return store.flushed(); });
  EXPECT_EQ(on_disk(), (Archived{{"during", "2"}}));
}

TEST_F(StoreTest, AnswersFlushesInOrderAndMayEndInOne) {
  auto store = std::make_unique<Store>(loop_, StateLog(medium()));
  std::vector<int> order;
  store->put("a", "1");
  store->flush([&](bool) { order.push_back(1); });
  store->flush([&](bool) {
    order.push_back(2);
    store.reset();
  });
  store->flush([&](bool) { order.push_back(3); });
  await([&] { return !store; });
  EXPECT_THAT(order, testing::ElementsAre(1, 2));
}

TEST_F(StoreTest, InMemoryHasNothingToWaitFor) {
  Store store(loop_);
  store.put("a", "1");
  EXPECT_TRUE(store.flushed());
  EXPECT_TRUE(flush(store));
  EXPECT_EQ(store.entries(), (Archived{{"a", "1"}}));
}

TEST_F(StoreTest, BytesWrittenAndKeptStayInProportion) {
  const std::string value(20'000, 'v');
  StateLog log(medium());
  Changes all;
  for (int key = 0; key < 50; ++key) all[std::to_string(key)] = value;
  log.commit(all);
  disk_.written = 0;
  constexpr int kChanges = 300;
  for (int change = 0; change < kChanges; ++change) log.commit({{"0", value + std::to_string(change)}});
  EXPECT_LT(disk_.written, 2 * kChanges * value.size());
  EXPECT_LT(disk_.image->size(), 4 * all.size() * value.size());
  EXPECT_EQ(on_disk(), log.entries());
}

}  // namespace
}  // namespace mpp
