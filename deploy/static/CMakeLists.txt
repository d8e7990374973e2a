# The self-contained program of deploy/release: the ordinary program's own objects, linked with static
# archives. The sources here stand in for the libraries that Debian has only as shared ones.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(static_program EXCLUDE_FROM_ALL ${sources} $<TARGET_OBJECTS:mesos-policy-proxy>)
add_dependencies(static_program mesos-policy-proxy)
set_target_properties(static_program PROPERTIES
                      OUTPUT_NAME mesos-policy-proxy RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
  set_property(TARGET static_program PROPERTY ${property} $<TARGET_PROPERTY:mpp_proxy,INTERFACE_${property}>)
endforeach()

# Debian has no static archive of prometheus-cpp, so deploy/release fetches its source package.
set(prometheus counter gauge histogram serializer text_serializer)
list(TRANSFORM prometheus REPLACE ".+" "${CMAKE_CURRENT_BINARY_DIR}/prometheus-cpp/core/src/\\0.cc")
set_source_files_properties(${prometheus} PROPERTIES GENERATED ON SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -w)
target_sources(static_program PRIVATE ${prometheus})

# By file, since the targets would bring their shared libraries along.
get_property(archives GLOBAL PROPERTY MPP_LIBRARIES)
list(APPEND archives mpp_messages)
list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>")
pkg_check_modules(INSIDE QUIET absl_time libevent_pthreads libnghttp2 openssl protobuf re2 yaml-cpp zlib)
target_link_libraries(static_program PRIVATE
                      -Wl,--start-group ${archives} ${INSIDE_STATIC_LIBRARIES} zookeeper_mt jemalloc_pic -Wl,--end-group)
# Position-independent, so that its addresses are random as the ordinary program's are. write-notices reads
# the list of linked files.
target_link_options(static_program PRIVATE
                    -static-pie LINKER:-z,relro,-z,now,--dependency-file=${CMAKE_CURRENT_BINARY_DIR}/linked.d)

set(component COMPONENT static_program EXCLUDE_FROM_ALL)
install(TARGETS static_program ${component})
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
              \"${CMAKE_CURRENT_SOURCE_DIR}/write-notices\" \"${CMAKE_CURRENT_BINARY_DIR}/linked.d\"
              \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DOCDIR}/notices\")" ${component})
install(FILES lintian-overrides DESTINATION ${CMAKE_INSTALL_DATADIR}/lintian/overrides RENAME ${PROJECT_NAME}
        COMPONENT static_deb EXCLUDE_FROM_ALL)
