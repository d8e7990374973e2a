#pragma once

#include <rapidjson/document.h>

#include <string>

namespace mpp::wire {

// As a reader that shares no code with the codec's tables sees it.
inline rapidjson::Document json_document(const std::string& text) {
  rapidjson::Document document;
  document.Parse<rapidjson::kParseFullPrecisionFlag | rapidjson::kParseValidateEncodingFlag>(text.c_str());
  return document;
}

}  // namespace mpp::wire
