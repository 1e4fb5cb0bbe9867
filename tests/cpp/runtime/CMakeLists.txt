target_sources(test_runtime PRIVATE allocations.cpp fake_driver.cpp)

find_path(OPGRAFT_CUDA_HEADERS cudaTypedefs.h
          PATHS ENV CUDA_HOME /usr/local/cuda /opt/cuda PATH_SUFFIXES include)
if(OPGRAFT_CUDA_HEADERS)
  target_include_directories(test_runtime SYSTEM PRIVATE ${OPGRAFT_CUDA_HEADERS})
endif()

# A test that lacks what it needs says why, and does not count as passed.
add_test(NAME skips COMMAND test_runtime "--test-case=too much memory is refused*Gpu*")
set_tests_properties(skips PROPERTIES
  ENVIRONMENT CUDA_VISIBLE_DEVICES=
  PASS_REGULAR_EXPRESSION "SKIPPED too much memory.*: there is no GPU.*cases: +0 . +0 passed")

# The part that is worth running under ThreadSanitizer. Other runs have it in `runtime`.
add_test(NAME threads CONFIGURATIONS threads
         COMMAND test_runtime --source-file=*thread_pool_test*,*fork_and_exit_test*)
set_tests_properties(threads PROPERTIES
  ENVIRONMENT OPGRAFT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernel_cache)
