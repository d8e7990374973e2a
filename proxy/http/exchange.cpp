#include "proxy/http/exchange.h"

#include <utility>

#include "proxy/http/server_connection.h"

namespace mpp::http {

Exchange::~Exchange() {
  if (connection_ == nullptr) return;
  streaming_ ? finish() : respond(text_response(500, "The request was left unanswered\n"));
}

// Ends the exchange, and gives the connection that awaited it, if any.
ServerConnection* Exchange::release() {
  // The callbacks may hold the last pointer to this, or to another exchange of the same connection.
  if (on_close_ || on_drain_) {
    loop_.defer([a = std::exchange(on_close_, nullptr), b = std::exchange(on_drain_, nullptr)] {});
  }
  client_gone_ = false;
  return std::exchange(connection_, nullptr);
}

void Exchange::respond(const Response& response) {
  if (streaming_) return abort();
  if (ServerConnection* connection = release()) connection->respond(id_, response);
}

void Exchange::begin_stream(int status, const Headers& headers) {
  if (std::exchange(streaming_, true) || connection_ == nullptr) return;
  connection_->begin_stream(id_, status, headers);
  connection_->on_watched();
}

void Exchange::write(std::initializer_list<std::string_view> parts_of_one_chunk) {
  if (streaming_ && connection_ != nullptr) connection_->write(id_, parts_of_one_chunk);
}

void Exchange::finish() {
  if (!streaming_) return abort();
  if (ServerConnection* connection = release()) connection->finish(id_);
}

void Exchange::finish_as_lost() {
  if (!streaming_) return abort();
  if (ServerConnection* connection = release()) connection->finish_as_lost(id_);
}

void Exchange::abort() {
  if (ServerConnection* connection = release()) connection->abort(id_);
}

std::size_t Exchange::queued_bytes() const { return is_open() ? connection_->queued_bytes(id_) : 0; }

bool Exchange::congested() const { return is_open() && connection_->congested(id_); }

void Exchange::on_drain(net::Task callback) {
  if (is_open()) on_drain_ = std::move(callback);
}

void Exchange::on_close(net::Task callback) {
  if (!is_open() && !client_gone_) return;
  on_close_ = std::move(callback);
  if (client_gone_) return notify(&Exchange::on_close_);
  connection_->on_watched();
}

// The callback is looked up when it is due, so that it can be withdrawn until then.
void Exchange::notify(net::Task Exchange::*callback) {
  loop_.defer([weak = weak_from_this(), callback] {
    const ExchangePtr self = weak.lock();
    if (!self) return;
    const net::Task task = (*self).*callback;
    if (callback == &Exchange::on_close_) {
      self->on_close_ = nullptr;
      self->on_drain_ = nullptr;
    }
    if (task) task();
  });
}

void ServerConnection::cut_loose(Exchange*& exchange, Loss loss) {
  Exchange* lost = std::exchange(exchange, nullptr);
  if (lost == nullptr) return;
  if (loss == Loss::kServerEnded) return static_cast<void>(lost->release());
  lost->connection_ = nullptr;
  lost->client_gone_ = true;
  lost->expelled_ = loss == Loss::kExpelled;
  lost->notify(&Exchange::on_close_);
}

void ServerConnection::tell_drained(Exchange* exchange) {
  if (exchange != nullptr && exchange->on_drain_) exchange->notify(&Exchange::on_drain_);
}

bool ServerConnection::watches_client(const Exchange* exchange) {
  return exchange != nullptr && (exchange->streaming_ || exchange->on_close_);
}

}  // namespace mpp::http
