cmake_minimum_required(VERSION 3.25)
project(mesos-policy-proxy VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Policy proxy between Apache Mesos frameworks and their master")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Most of a file's compile time goes to library headers, which a batch of files reads only once.
option(CMAKE_UNITY_BUILD "Compile the files of a folder in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
option(MPP_TESTS "Build the unit tests and the fuzz targets" OFF)
option(MPP_FUZZ "Link the fuzz targets with libFuzzer; needs clang and MPP_TESTS" OFF)
option(MPP_BENCH "Build the benchmark's load source, master and baselines" OFF)
option(MPP_WERROR "Treat warnings as errors" OFF)
set(MPP_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    -fstack-protector-strong $<$<BOOL:${MPP_WERROR}>:-Werror>)
# g++ 12 takes the shared_ptr in an aggregate that is built from a list for uninitialised.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
if(MPP_SANITIZE)
  add_compile_options(-fsanitize=${MPP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${MPP_SANITIZE})
endif()
if(MPP_FUZZ)
  # With the check of function types, clang 14 cannot assemble a coroutine.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=function
                      -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/ignorelist.txt)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
# Protobuf's own file names the Abseil libraries that it needs from version 22 on. Debian 12 lacks that file.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(Threads REQUIRED)
# glibc's malloc takes a sixth of an offer's time, and keeps what a snapshot has freed. A sanitizer brings its own.
if(NOT MPP_SANITIZE)
  find_library(JEMALLOC_LIBRARY jemalloc REQUIRED)
  set(MPP_ALLOCATOR ${JEMALLOC_LIBRARY})
endif()

# Makes the calling folder's sources, with those of its subfolders, into one static library.
function(mpp_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  set_property(GLOBAL APPEND PROPERTY MPP_LIBRARIES ${name})
endfunction()

add_subdirectory(policy)
add_subdirectory(config)
add_subdirectory(metrics)
add_subdirectory(proxy)
add_subdirectory(deploy)
if(MPP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(MPP_BENCH)
  add_subdirectory(tests/bench/tools)
endif()
