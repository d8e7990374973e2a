#include "proxy/net/stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "proxy/net/socket.h"

namespace mpp::net {
namespace {

constexpr auto kFinishPatience = std::chrono::seconds(10);
constexpr std::size_t kKeptOutputBytes = 1 << 10;  // enough for most calls and answers

// OpenSSL reports through both, and clears neither.
void clear_tls_errors() {
  if (ERR_peek_error() != 0) ERR_clear_error();  // clearing costs a quarter of a small read, even with none
  errno = 0;
}

bool tls_would_block(int error) { return error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE; }

}  // namespace

Stream::Stream(Loop& loop, Fd accepted, const TlsContext* tls, Handler& handler)
    : loop_(loop), handler_(&handler), state_(State::kOpen) {
  attach(std::move(accepted));
  // The owner bounds this handshake, as part of the time to send a request.
  if (tls != nullptr) start_tls(tls->accept(socket_.get()), Duration::max());
}

Stream::Stream(Loop& loop, const Endpoint& endpoint, Handler& handler) : loop_(loop), handler_(&handler) {
  const Time deadline = loop.now() + endpoint.connect_timeout;
  dialer_ =
      std::make_unique<Dialer>(loop, endpoint, [this, endpoint, deadline](Fd socket, const auto& error) {
        on_dialled(std::move(socket), error, endpoint, deadline);
      });
}

Stream::~Stream() { close(); }

void Stream::attach(Fd socket) {
  socket_ = std::move(socket);
  reader_.emplace(loop_, socket_.get(), [this] { on_readable(); });
}

void Stream::on_dialled(Fd socket, const DialError& error, const Endpoint& endpoint, Time deadline) {
  dialer_.reset();
  refused_ = error.refused;
  if (!socket) return fail(error.text);
  attach(std::move(socket));
  if (!endpoint.tls) return become_open();
  start_tls(endpoint.tls->connect(socket_.get(), endpoint.address.host), deadline - loop_.now());
  shake_hands();
}

void Stream::start_tls(TlsSession session, Duration timeout) {
  tls_ = std::move(session);
  state_ = State::kHandshaking;
  if (timeout != Duration::max()) start_timer(timeout);
}

void Stream::shake_hands() {
  if (!tls_) return fail("cannot start TLS");
  clear_tls_errors();
  const int error = SSL_get_error(tls_.get(), SSL_do_handshake(tls_.get()));
  if (error == SSL_ERROR_NONE) return become_open();
  if (!tls_would_block(error)) {
    const std::string cause = take_tls_error(tls_.get());
    // A client that closes without a byte, as a load balancer's check does, has tried no handshake.
    const bool tried = SSL_is_server(tls_.get()) == 0 || BIO_number_read(SSL_get_rbio(tls_.get())) > 0;
    return fail(tried ? "TLS handshake failed: " + cause : "");
  }
  watch_writes(error == SSL_ERROR_WANT_WRITE);
}

void Stream::become_open() {
  state_ = State::kOpen;
  timer_.reset();
  watch_writes(false);
  watch_reads();
  schedule_flush();
  if (finishing_) return start_timer(kFinishPatience);
  handler_->on_open();
}

void Stream::on_readable() {
  if (state_ == State::kHandshaking) return shake_hands();
  const std::span<char> buffer(loop_.read_buffer_);
  const Transfer got = tls_ ? receive_tls(buffer) : receive(buffer);
  if (got.bytes > 0 && !finishing_) handler_->on_data({buffer.data(), got.bytes});
  if (!got.ended || state_ == State::kClosed) return;
  if (!got.error.empty() || output_ended_) return fail(got.error);
  input_ended_ = true;
  watch_reads();
  if (!finishing_) handler_->on_end("");
}

Stream::Transfer Stream::receive(std::span<char> buffer) {
  const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (size >= 0) return {static_cast<std::size_t>(size), size == 0, ""};
  if (errno == EAGAIN || errno == EINTR) return {};
  return {0, true, error_text()};
}

// Leaves no whole record inside OpenSSL, where the loop would not see it.
Stream::Transfer Stream::receive_tls(std::span<char> buffer) {
  constexpr std::size_t kRoomForReadAhead = 4 * SSL3_RT_MAX_PLAIN_LENGTH;
  Transfer got;
  do {
    const std::span<char> room = buffer.subspan(got.bytes);
    SSL_set_read_ahead(tls_.get(), room.size() >= kRoomForReadAhead ? 1 : 0);
    clear_tls_errors();
    const int size = SSL_read(tls_.get(), room.data(), static_cast<int>(room.size()));
    if (size <= 0) {
      const int error = SSL_get_error(tls_.get(), size);
      got.ended = !tls_would_block(error);
      if (got.ended && error != SSL_ERROR_ZERO_RETURN) got.error = take_tls_error();
      break;
    }
    got.bytes += static_cast<std::size_t>(size);
  } while (SSL_has_pending(tls_.get()) == 1);
  return got;
}

Stream::Transfer Stream::transmit(std::string_view bytes) {
  if (!tls_) {
    const ssize_t size = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (size >= 0) return {static_cast<std::size_t>(size), false, ""};
    return {0, errno != EAGAIN && errno != EINTR, ""};
  }
  // OpenSSL takes a record at a time. The bound gives other connections their turn.
  Transfer put;
  while (put.bytes < std::min(bytes.size(), kHighWatermark)) {
    std::size_t size = 0;
    clear_tls_errors();
    if (SSL_write_ex(tls_.get(), bytes.data() + put.bytes, bytes.size() - put.bytes, &size) != 1) {
      put.ended = !tls_would_block(SSL_get_error(tls_.get(), 0));
      break;
    }
    put.bytes += size;
  }
  return put;
}

std::string& Stream::output() {
  if (output_ended_) output_.clear();
  schedule_flush();
  return output_;
}

void Stream::schedule_flush() {
  if (flush_slot_ || writer_ || state_ != State::kOpen) return;
  flush_slot_ = loop_.unflushed_.size();
  loop_.unflushed_.push_back(this);
}

void Stream::flush() {
  if (state_ == State::kHandshaking) return shake_hands();
  congested_ = congested();
  Transfer put;
  if (!output_ended_ && queued_bytes() > 0) put = transmit(std::string_view(output_).substr(output_start_));
  sent_ += put.bytes;
  output_start_ += put.bytes;
  output_ended_ = output_ended_ || put.ended;
  if (output_ended_ || queued_bytes() == 0) {
    output_.clear();
    if (output_.capacity() > kKeptOutputBytes) output_.shrink_to_fit();
    output_start_ = 0;
  } else if (output_start_ >= queued_bytes()) {
    output_.erase(0, std::exchange(output_start_, 0));
  }
  watch_writes(queued_bytes() > 0);
  const bool drained = congested_ && queued_bytes() <= kLowWatermark;
  if (drained) congested_ = false;

  if (finishing_ || ending_output_) {
    if (queued_bytes() == 0) close_output();
  } else if (put.ended) {
    handler_->on_unwritable();
  } else if (drained) {
    handler_->on_drain();
  }
}

void Stream::close_output() {
  if (!std::exchange(output_ended_, true)) {
    if (tls_) SSL_shutdown(tls_.get());
    shutdown(socket_.get(), SHUT_WR);
  }
  if (input_ended_) fail("");
}

void Stream::pause() {
  if (++pauses_ == 1) watch_reads();
}

void Stream::resume() {
  if (--pauses_ == 0) watch_reads();
}

void Stream::watch_reads() {
  if (state_ != State::kOpen) return;
  if (input_ended_ || (pauses_ > 0 && !finishing_)) return reader_->stop();
  reader_->start();
}

void Stream::watch_writes(bool wanted) {
  if (!wanted) return writer_.reset();
  if (!writer_)
    writer_.emplace(
        loop_, socket_.get(), [this] { flush(); }, FdWatch::For::kWriting);
}

void Stream::finish() {
  if (std::exchange(finishing_, true) || state_ != State::kOpen) return;
  watch_reads();
  schedule_flush();
  start_timer(kFinishPatience);
}

void Stream::end_output() {
  if (!std::exchange(ending_output_, true)) schedule_flush();
}

void Stream::start_timer(Duration delay) {
  if (!timer_) timer_ = std::make_unique<Timer>(loop_, [this] { on_timer(); });
  sent_at_timer_ = sent_;
  timer_->start(delay);
}

void Stream::on_timer() {
  if (state_ == State::kHandshaking) return fail("timed out in the TLS handshake");
  if (sent_ != sent_at_timer_) return start_timer(kFinishPatience);
  fail("timed out closing");
}

void Stream::fail(const std::string& error) {
  close();
  handler_->on_end(error);
}

void Stream::close() {
  state_ = State::kClosed;
  output_ended_ = true;
  congested_ = false;
  if (flush_slot_) loop_.unflushed_[*std::exchange(flush_slot_, std::nullopt)] = nullptr;
  dialer_.reset();
  timer_.reset();
  reader_.reset();
  writer_.reset();
  tls_.reset();
  socket_ = Fd();
  std::string().swap(output_);
  output_start_ = 0;
}

}  // namespace mpp::net
