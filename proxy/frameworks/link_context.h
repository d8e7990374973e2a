#pragma once

#include <string_view>

#include "config/config.h"
#include "metrics/metrics.h"
#include "policy/session/governor.h"
#include "proxy/frameworks/master_mask.h"
#include "proxy/frameworks/message_arena.h"
#include "proxy/frameworks/secrets.h"
#include "proxy/master/master.h"
#include "proxy/net/loop.h"
#include "proxy/state/store.h"

namespace mpp {

// What all links to the master share. What it refers to outlives them.
struct LinkContext {
  net::Loop& loop;
  const config::Config& config;
  const Secrets& secrets;
  Master& master;
  Store& store;
  Governor& governor;
  Metrics& metrics;
  MasterMask mask = {};
  MessageArena arena = {};
  ReusedMessage<mesos::Event> event = {};
};

}  // namespace mpp
