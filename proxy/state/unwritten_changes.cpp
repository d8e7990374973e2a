#include "proxy/state/unwritten_changes.h"

#include <fcntl.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <spdlog/spdlog.h>

#include <fstream>

#include "proxy/state/state_dir.h"

namespace mpp {
namespace {

namespace pbio = google::protobuf::io;

constexpr off_t kSpaceSetAside = 4 << 20;

// The state's first two lines, which have its length and its checksum. Empty if there is no state.
std::string header_on_disk(const std::string& dir) {
  std::ifstream file(dir + "/state");
  std::string format, sums;
  std::getline(file, format);
  std::getline(file, sums);
  return format + sums;
}

Changes difference_of(const Archived& before, const Archived& after) {
  Changes changes;
  for (const auto& [key, value] : before) {
    if (!after.contains(key)) changes[key];
  }
  for (const auto& [key, value] : after) {
    if (const auto old = before.find(key); old == before.end() || old->second != value) changes[key] = value;
  }
  return changes;
}

// With gzip: the header, the number of changes, and for each its key, "+" and the value or just "-".
bool write_changes(int file, const std::string& header, const Changes& changes) {
  pbio::FileOutputStream raw(file);
  pbio::GzipOutputStream zipped(&raw);
  {
    pbio::CodedOutputStream out(&zipped);
    const auto write = [&](const std::string& text) {
      out.WriteVarint32(static_cast<std::uint32_t>(text.size()));
      out.WriteString(text);
    };
    write(header);
    out.WriteVarint32(static_cast<std::uint32_t>(changes.size()));
    for (const auto& [key, value] : changes) {
      write(key);
      write(value ? '+' + *value : "-");
    }
  }
  return zipped.Close() && raw.Flush() && ::fsync(file) == 0;
}

std::optional<Changes> read_changes(int file, const std::string& header) {
  pbio::FileInputStream raw(file);
  pbio::GzipInputStream zipped(&raw);
  pbio::CodedInputStream in(&zipped);
  const auto read = [&](std::string& text) {
    int size = 0;
    return in.ReadVarintSizeAsInt(&size) && in.ReadString(&text, size);
  };
  std::string key, value;
  std::uint32_t count = 0;
  if (!read(key) || key != header || !in.ReadVarint32(&count)) return std::nullopt;
  Changes changes;
  for (; count > 0; --count) {
    if (!read(key) || !read(value)) return std::nullopt;
    changes[key] = value.starts_with('+') ? std::optional(value.substr(1)) : std::nullopt;
  }
  if (in.Skip(1) || zipped.ZlibErrorCode() < 0) return std::nullopt;  // the checksum comes last
  return changes;
}

}  // namespace

UnwrittenChanges::UnwrittenChanges(std::string state_dir)
    : dir_(std::move(state_dir)), path_(dir_ + "/state.unwritten") {
  space_ = net::Fd(::open(dir_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (space_ && ::fallocate(space_.get(), 0, 0, kSpaceSetAside) != 0) space_ = {};
}

void UnwrittenChanges::take_up(StateLog& state) const {
  const net::Fd file(::open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!file) return;
  if (std::optional<Changes> changes = read_changes(file.get(), header_on_disk(dir_))) {
    spdlog::info("taking up the {} changes of the state in {}", changes->size(), path_);
    try {
      state.commit(std::move(*changes));
    } catch (const StateError& error) {  // they count all the same, and go out with the next commit
      return spdlog::error("{}; serving goes on", error.what());
    }
  } else {
    spdlog::warn("removing {}, which is damaged or belongs to another state", path_);
  }
  ::unlink(path_.c_str());
}

void UnwrittenChanges::save(const Archived& entries) {
  try {
    const StateLog on_disk(open_state_dir(dir_));
    const Changes changes = difference_of(on_disk.entries(), entries);
    space_ = {};
    const net::Fd file(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!file || !write_changes(file.get(), header_on_disk(dir_), changes))
      throw StateError("cannot write " + path_);
    spdlog::warn("the last changes of the state are saved in {}, for the next start; make room on that disk",
                 path_);
  } catch (const StateError& error) {
    spdlog::error("the last changes of the state are lost: {}", error.what());
  }
}

}  // namespace mpp
