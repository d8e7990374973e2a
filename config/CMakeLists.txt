find_package(yaml-cpp REQUIRED)

mpp_library(mpp_config)
target_link_libraries(mpp_config PUBLIC mpp_policy PRIVATE yaml-cpp)
