#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "policy/accounts/account_book.h"
#include "policy/accounts/meter.h"
#include "proxy/cluster/view_feed.h"
#include "proxy/http/message.h"
#include "proxy/net/job_runner.h"
#include "proxy/net/worker.h"
#include "proxy/state/store.h"

namespace mpp {

// The accounts, on the active proxy. It reads the meter on the loop, and keeps the book on a thread of its
// own. The book's records are stored together with the time of the reading that they include.
class AccountKeeper {
 public:
  using Reply = std::function<void(http::Response)>;

  // The other arguments must outlive it.
  AccountKeeper(net::Loop& loop, Governor& governor, ViewFeed& feed, Store& store);
  AccountKeeper(AccountKeeper&&) = delete;
  // Blocks to take and store a last reading.
  ~AccountKeeper();

  // Answers GET /api/accounts with this query string, as of now.
  void report(std::string_view query, Reply reply);

 private:
  struct Question {
    AccountBook::Query query;
    AccountsReport heading;  // what the book does not know
    Reply reply;
  };

  void tick();
  void start_reading();
  void on_read();
  void answer(Question question);
  void store_changes(Time until);

  net::Loop& loop_;
  Governor& governor_;
  ViewFeed& feed_;
  Store& store_;
  std::function<void(const EndedTask&)> on_task_end_;  // the governor's own
  Time read_until_;
  Meter meter_;
  AccountBook book_;                     // the worker's
  AccountBook::ChangedRecords changes_;  // the worker's while `storing_`
  std::vector<Question> questions_;      // those that the next reading answers
  std::vector<Question> being_answered_;
  Job job_;  // the reading that is under way
  std::optional<Charged> reading_;
  Time last_stored_;
  Duration rest_{};          // after storing, so that a large cluster is not kept busy with it
  bool store_next_ = false;  // the reading that is under way is to be stored
  bool storing_ = false;
  bool unstored_ = false;  // the book has news that the store lacks
  net::Timer timer_;
  net::JobRunner reader_;
  std::optional<net::Worker> worker_;
};

}  // namespace mpp
