find_package(OpenSSL 3 REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(RAPIDJSON REQUIRED IMPORTED_TARGET RapidJSON)

mpp_library(mpp_config)
target_link_libraries(mpp_config PUBLIC mpp_policy PRIVATE yaml-cpp OpenSSL::Crypto PkgConfig::RAPIDJSON)
