#pragma once

#include "config/config.h"
#include "metrics/metrics.h"
#include "policy/protocol/governor.h"
#include "proxy/files/secrets.h"
#include "proxy/master/master.h"
#include "proxy/master_links/master_mask.h"
#include "proxy/master_links/message_arena.h"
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
