pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)

mpp_library(mpp_metrics)
target_link_libraries(mpp_metrics PUBLIC mpp_policy PkgConfig::PROMETHEUS)
