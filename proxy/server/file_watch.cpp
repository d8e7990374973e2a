#include "proxy/server/file_watch.h"

#include <spdlog/spdlog.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <filesystem>

namespace mpp {
namespace {

namespace fs = std::filesystem;

// Lets a tool that replaces several files, such as a key and its certificate, finish.
constexpr auto kSettlingTime = std::chrono::milliseconds(50);
constexpr int kMostSymlinks = 40;  // as the kernel has it
constexpr std::uint32_t kReplacing = IN_CREATE | IN_MOVED_TO;
constexpr std::uint32_t kRemoving = IN_DELETE | IN_MOVED_FROM;
constexpr std::uint32_t kWriting = IN_MODIFY | IN_CLOSE_WRITE;
// A new owner or mode may make a file readable.
constexpr std::uint32_t kAnyStep = kReplacing | IN_ATTRIB;

}  // namespace

FileWatch::FileWatch(net::Loop& loop, std::vector<std::string> paths, net::Task on_change, Removal removal)
    : paths_(std::move(paths)),
      on_change_(std::move(on_change)),
      step_changes_(kAnyStep | (removal == Removal::kIsChange ? kRemoving : 0)),
      settling_(loop, [this] { settle(); }) {
  if (paths_.empty()) return;
  inotify_ = net::Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!inotify_) {
    spdlog::warn("cannot watch {} ({}); send SIGHUP after a change", paths_.front(), std::strerror(errno));
    return;
  }
  readable_.emplace(loop, inotify_.get(), [this] { read_events(); });
  follow_paths();
}

bool FileWatch::request() {
  read_events();
  changed_ = true;
  settling_.start(kSettlingTime);
  return !being_written();
}

bool FileWatch::undisturbed() {
  read_events();
  return !changed_;
}

void FileWatch::follow_paths() {
  if (!inotify_) return;
  const std::set<int> before = std::exchange(watches_, {});
  followed_.clear();
  for (const std::string& path : paths_) follow(path);
  for (const int unused : before) {
    if (!watches_.contains(unused)) inotify_rm_watch(inotify_.get(), unused);
  }
  std::erase_if(writing_, [this](const Entry& entry) { return !watches_.contains(entry.first); });
}

void FileWatch::follow(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::absolute(path, error);
  std::deque<fs::path> steps(whole.begin(), whole.end());
  fs::path folder;
  for (int links = 0; !steps.empty() && links < kMostSymlinks;) {
    const fs::path step = std::move(steps.front());
    steps.pop_front();
    const fs::path next = folder / step;
    if (!step.is_absolute()) {
      const std::uint32_t mask = step_changes_ | (steps.empty() ? kWriting | kRemoving : 0);
      const int folder_watch = watch(folder, mask);
      if (folder_watch < 0) report_unwatched(folder, path, errno);
      followed_.emplace(folder_watch, step);
    }
    if (const fs::path target = fs::read_symlink(next, error); !error) {
      steps.insert(steps.begin(), target.begin(), target.end());
      ++links;
    } else {
      folder = next;
    }
  }
  // A file that is mounted into a container is written through a folder that cannot be seen from here.
  followed_.emplace(watch(path, kWriting), "");
}

int FileWatch::watch(const std::string& path, std::uint32_t mask) {
  const int watch = inotify_add_watch(inotify_.get(), path.c_str(), mask | IN_MASK_ADD | IN_EXCL_UNLINK);
  if (watch >= 0) watches_.insert(watch);
  return watch;
}

void FileWatch::report_unwatched(const std::string& folder, const std::string& path, int error) {
  // A folder that is missing is awaited in its parent.
  if (error == ENOENT || error == ENOTDIR || !reported_.insert(folder).second) return;
  spdlog::warn("cannot watch the folder {} ({}); send SIGHUP after replacing {}", folder,
               error == ENOSPC ? "out of inotify watches" : std::strerror(error), path);
}

void FileWatch::read_events() {
  if (!inotify_) return;
  alignas(inotify_event) std::array<char, 16384> buffer;
  for (ssize_t size = 0; (size = ::read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(at);
      note(event);
      at += sizeof event + event.len;
    }
  }
}

void FileWatch::note(const inotify_event& event) {
  const Entry entry(event.wd, event.len > 0 ? event.name : "");
  const bool ours = followed_.contains(entry);
  if (event.mask & IN_Q_OVERFLOW) writing_.clear();  // a close may be among the lost events
  if (event.mask & IN_MOVED_FROM && writing_.contains(entry)) moved_writer_ = event.cookie;
  // A file that is still empty was made by a writer; a link comes with its content.
  const bool created =
      ours && event.mask & IN_CREATE &&
      std::any_of(paths_.begin(), paths_.end(), [&](const std::string& path) {
        std::error_code error;
        return fs::canonical(path, error).filename() == entry.second && fs::is_empty(path, error);
      });
  if (created || event.mask & IN_MODIFY || (event.mask & IN_MOVED_TO && event.cookie == moved_writer_)) {
    writing_.insert(entry);
  } else if (!(event.mask & IN_ATTRIB)) {
    writing_.erase(entry);
  }
  if (event.mask & IN_Q_OVERFLOW || (ours && event.mask & (step_changes_ | kWriting))) {
    changed_ = true;
    settling_.start(kSettlingTime);
  }
}

bool FileWatch::being_written() const {
  return std::any_of(writing_.begin(), writing_.end(),
                     [this](const Entry& entry) { return followed_.contains(entry); });
}

void FileWatch::settle() {
  read_events();
  follow_paths();
  if (!changed_ || settling_.pending() || being_written()) return;
  changed_ = false;
  on_change_();
}

}  // namespace mpp
