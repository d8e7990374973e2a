#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "proxy/net/loop.h"

struct inotify_event;

namespace mpp {

// Says when files should be read again: once one was written and closed, given another owner or mode, or
// replaced by a rename or by a swapped symlink anywhere in its path. It never says so while it sees one of
// them being written.
class FileWatch {
 public:
  // Of a file, or of a folder in its path.
  enum class Removal { kIsIgnored, kIsChange };

  FileWatch(net::Loop& loop, std::vector<std::string> paths, net::Task on_change,
            Removal removal = Removal::kIsIgnored);

  // As if a file had changed. False if `on_change` has to wait for a writer.
  bool request();
  // Whether nothing has happened to the files since the last `on_change`, so that what was read in
  // between is whole. If something has, another `on_change` follows.
  [[nodiscard]] bool undisturbed();

 private:
  using Entry = std::pair<int, std::string>;  // a folder's watch and a name, or a file's own and ""

  void follow_paths();
  void follow(const std::string& path);
  int watch(const std::string& path, std::uint32_t mask);
  void report_unwatched(const std::string& folder, const std::string& path, int error);
  void read_events();
  void note(const inotify_event& event);
  [[nodiscard]] bool being_written() const;
  void settle();

  std::vector<std::string> paths_;
  net::Task on_change_;
  const std::uint32_t step_changes_;  // the events at any step of a path that count as a change
  net::Fd inotify_;
  std::set<int> watches_;
  std::set<Entry> followed_;        // every step of every path
  std::set<Entry> writing_;         // also files beside ours, which may be renamed to it while still open
  std::uint32_t moved_writer_ = 0;  // the cookie of such a rename
  std::set<std::string> reported_;  // folders that cannot be watched
  bool changed_ = false;
  net::Timer settling_;
  std::optional<net::FdWatch> readable_;
};

}  // namespace mpp
