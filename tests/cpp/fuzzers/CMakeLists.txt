# Only Clang has libFuzzer, so these are left out of the default build.
add_custom_target(fuzzers)
foreach(name bundle cache calls parser)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE opgraft_jit)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
target_sources(fuzz_calls PRIVATE $<TARGET_OBJECTS:opgraft>)
