#pragma once

#include <unistd.h>

#include <memory>
#include <utility>

namespace mpp::net {

template <auto Free>
struct FreeWith {
  void operator()(auto* handle) const { Free(handle); }
};

// The one owner of a C library's object.
template <typename T, auto Free>
using Handle = std::unique_ptr<T, FreeWith<Free>>;

// The one owner of a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

}  // namespace mpp::net
