find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ZOOKEEPER_LIBRARY zookeeper_mt REQUIRED)
pkg_check_modules(IO REQUIRED IMPORTED_TARGET GLOBAL libevent libevent_pthreads libnghttp2 RapidJSON)

mpp_library(mpp_proxy)
target_compile_definitions(mpp_proxy PUBLIC MPP_VERSION="${PROJECT_VERSION}")
target_link_libraries(mpp_proxy
  PUBLIC mpp_policy mpp_config mpp_metrics spdlog::spdlog PkgConfig::IO OpenSSL::SSL ZLIB::ZLIB
  PRIVATE Boost::headers CLI11::CLI11 Threads::Threads ${ZOOKEEPER_LIBRARY})

# The status page's files, as the rows of a table in admin_listener.cpp: each name, and its text.
file(GLOB page_files CONFIGURE_DEPENDS admin/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
foreach(page_file ${page_files})
  file(READ ${page_file} page_text)
  cmake_path(GET page_file FILENAME page_name)
  string(APPEND page_rows "{\"${page_name}\", R\"page(${page_text})page\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/page_files.inc CONTENT "@page_rows@" @ONLY)

add_executable(mesos-policy-proxy commands/main.cpp)
target_link_libraries(mesos-policy-proxy PRIVATE mpp_proxy ${MPP_ALLOCATOR})
