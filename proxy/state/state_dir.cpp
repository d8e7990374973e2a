#include "proxy/state/state_dir.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "proxy/net/handle.h"

namespace mpp {
namespace {

// Passes the result of a system call on, or throws its error.
template <typename Result>
Result state_call(Result result, std::string_view action, const std::string& path) {
  if (result >= 0) return result;
  const std::string cause = std::generic_category().message(errno);
  throw StateError("cannot " + std::string(action) + " " + path + ": " + cause);
}

class StateDir final : public Medium {
 public:
  StateDir(const std::string& path, std::string file) : path_(path), file_name_(std::move(file)) {
    std::filesystem::path prefix;
    for (const auto& part : std::filesystem::path(path)) {
      prefix /= part;
      if (::mkdir(prefix.c_str(), 0700) != 0 && errno != EEXIST)
        state_call(-1, "create the state directory", path);
    }
    directory_ = net::Fd(state_call(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                                    "open the state directory", path));
    state_call(::access(path.c_str(), W_OK | X_OK), "write to the state directory", path);
    const int locked = ::flock(directory_.get(), LOCK_EX | LOCK_NB);
    if (locked != 0 && errno == EWOULDBLOCK) {
      throw StateError("the state directory " + path +
                       " is in use by another process; give each proxy its own with --state-dir");
    }
    state_call(locked, "lock the state directory", path);
  }

  std::string name() const override { return (std::filesystem::path(path_) / file_name_).string(); }

  std::optional<std::string> read() override {
    const int opened = ::openat(directory_.get(), file_name_.c_str(), O_RDWR | O_CLOEXEC);
    if (opened < 0 && errno == ENOENT) return std::nullopt;
    file_ = net::Fd(state_call(opened, "open", name()));
    std::string image(static_cast<std::size_t>(status().st_size), '\0');
    std::size_t size = 0;
    while (const auto count =
               state_call(::read(file_.get(), image.data() + size, image.size() - size), "read", name())) {
      size += static_cast<std::size_t>(count);
    }
    image.resize(size);
    return image;
  }

  void append(std::string_view header, std::size_t offset, std::string_view records) override {
    const struct stat now = status();
    if (now.st_nlink == 0 || std::cmp_less(now.st_size, header.size() + offset)) {
      throw StateError("something else removed or cut " + name());
    }
    write(file_, header.size() + offset, records);
    sync(file_);
    // The header lies within one sector, which a disk writes whole or not at all.
    write(file_, 0, header);
    sync(file_);
  }

  void replace(std::string_view header, std::string_view records) override {
    const int directory = directory_.get();
    const std::string next_name = file_name_ + ".new";
    net::Fd next(state_call(
        ::openat(directory, next_name.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600),
        "write", name()));
    try {
      write(next, 0, header);
      write(next, header.size(), records);
      sync(next);
      state_call(::renameat(directory, next_name.c_str(), directory, file_name_.c_str()), "replace", name());
    } catch (const StateError&) {
      ::unlinkat(directory, next_name.c_str(), 0);  // gives a full disk its space back
      throw;
    }
    file_ = std::move(next);
    state_call(::fsync(directory), "sync", path_);
  }

 private:
  struct stat status() const {
    struct stat result {};
    state_call(::fstat(file_.get(), &result), "examine", name());
    return result;
  }

  void write(const net::Fd& file, std::size_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
      const auto count = static_cast<std::size_t>(state_call(
          ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)), "write", name()));
      offset += count;
      bytes.remove_prefix(count);
    }
  }

  void sync(const net::Fd& file) const { state_call(::fdatasync(file.get()), "sync", name()); }

  std::string path_;
  std::string file_name_;
  net::Fd directory_;  // carries the lock
  net::Fd file_;
};

std::string environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace

std::string default_state_dir() {
  // systemd joins several directories with colons.
  if (const std::string given = environment_value("STATE_DIRECTORY"); !given.empty()) {
    return given.substr(0, given.find(':'));
  }
  // The XDG specification has a relative path ignored.
  if (const std::string base = environment_value("XDG_STATE_HOME"); base.starts_with('/')) {
    return base + "/mesos-policy-proxy";
  }
  if (const std::string home = environment_value("HOME"); !home.empty()) {
    return home + "/.local/state/mesos-policy-proxy";
  }
  throw StateError("no place for the state: give --state-dir, or set XDG_STATE_HOME or HOME");
}

std::unique_ptr<Medium> open_state_dir(const std::string& path, std::string file) {
  return std::make_unique<StateDir>(path, std::move(file));
}

}  // namespace mpp
