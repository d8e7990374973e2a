#include "proxy/admin/page_files.h"

namespace mpp {
namespace {

// The build wraps each file of page/ in a raw string literal.
constexpr PageFile kPageFiles[] = {
    {
        "/",
#include "proxy/admin/page/index.html.inc"
    },
    {
        "/status.css",
#include "proxy/admin/page/status.css.inc"
    },
    {
        "/status.js",
#include "proxy/admin/page/status.js.inc"
    },
    {
        "/cards.js",
#include "proxy/admin/page/cards.js.inc"
    },
    {
        "/dom.js",
#include "proxy/admin/page/dom.js.inc"
    },
    {
        "/explanation.js",
#include "proxy/admin/page/explanation.js.inc"
    },
    {
        "/parts.js",
#include "proxy/admin/page/parts.js.inc"
    },
    {
        "/api.js",
#include "proxy/admin/page/api.js.inc"
    },
    {
        "/orders.css",
#include "proxy/admin/page/orders.css.inc"
    },
    {
        "/orders.js",
#include "proxy/admin/page/orders.js.inc"
    },
    {
        "/accounts.js",
#include "proxy/admin/page/accounts.js.inc"
    },
};

}  // namespace

std::string_view PageFile::type() const {
  if (path.ends_with(".js")) return "text/javascript; charset=utf-8";
  return path.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

std::span<const PageFile> page_files() { return kPageFiles; }

}  // namespace mpp
