# The load source and the master share no code with the proxy, and are optimised as far as it goes.
foreach(tool master load)
  add_executable(bench_${tool} ${tool}.cpp peer.cpp messages.cpp)
  target_include_directories(bench_${tool} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(bench_${tool} PRIVATE -O3)
endforeach()

# The baselines get the flags and the allocator that the proxy gets.
add_executable(bench_baseline baseline.cpp)
target_link_libraries(bench_baseline PRIVATE mpp_messages ${MPP_ALLOCATOR})
add_executable(bench_accounts accounts.cpp)
target_link_libraries(bench_accounts PRIVATE mpp_policy ${MPP_ALLOCATOR})

add_custom_target(bench_tools DEPENDS bench_master bench_load bench_baseline bench_accounts)
