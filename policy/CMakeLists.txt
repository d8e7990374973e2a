find_package(absl REQUIRED GLOBAL)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB protos CONFIGURE_DEPENDS */*.proto)
foreach(proto ${protos})
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${proto})
  cmake_path(REMOVE_EXTENSION name)
  list(APPEND message_sources ${generated}/${name}.pb.cc)
  list(APPEND message_headers ${generated}/${name}.pb.h)
endforeach()
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${message_sources} ${message_headers}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${generated} ${protos}
  DEPENDS ${protos})

add_library(mpp_messages STATIC ${message_sources})
set_target_properties(mpp_messages PROPERTIES UNITY_BUILD OFF)
target_compile_options(mpp_messages PRIVATE -w)
target_include_directories(mpp_messages SYSTEM PUBLIC ${generated})
target_link_libraries(mpp_messages PUBLIC protobuf::libprotobuf)

mpp_library(mpp_policy)
target_link_libraries(mpp_policy PUBLIC mpp_messages PkgConfig::RE2 absl::strings absl::time PRIVATE OpenSSL::Crypto)
