find_package(doctest REQUIRED)

# The tests spend their time in the library, so optimising them would only slow the build.
add_compile_options(-Og)

add_subdirectory(emulator)

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC main.cpp ${support_sources})
target_link_libraries(test_support PUBLIC opgraft_jit emulator doctest::doctest)
precompile_headers(test_support)

# CTest hides what a program that passes has printed, so it lists the skipped tests at its end.
set(skips ${CMAKE_CURRENT_BINARY_DIR}/skipped.txt)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake CONTENT [[
file(WRITE "@skips@" "")
set(CTEST_CUSTOM_POST_TEST "cat \"@skips@\"")
]] @ONLY)

# Thousands of throwaway kernels would push the user's own out of their cache.
set(OPGRAFT_TEST_KERNELS ${CMAKE_CURRENT_BINARY_DIR}/kernel_cache CACHE PATH
  "Where the tests cache their kernels. Several builds may share one folder")

set(environment OPGRAFT_CACHE_DIR=${OPGRAFT_TEST_KERNELS} OPGRAFT_TEST_SKIPS=${skips})

# One program for each folder of tests.
file(GLOB_RECURSE test_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.cpp)
foreach(source IN LISTS test_sources)
  cmake_path(GET source PARENT_PATH suite)
  if(NOT TARGET test_${suite})
    add_executable(test_${suite})
    target_link_libraries(test_${suite} PRIVATE test_support)
    if(first_suite)
      share_precompiled_headers(test_${suite} test_${first_suite})
    else()
      set(first_suite ${suite})
      precompile_headers(test_${suite} <doctest/doctest.h> <ostream>)
    endif()
    add_test(NAME ${suite} COMMAND test_${suite} --test-suite-exclude=coverage)
    set_tests_properties(${suite} PROPERTIES ENVIRONMENT "${environment}")
  endif()
  target_sources(test_${suite} PRIVATE ${source})
endforeach()

# These need every usual seed, which takes too long under a sanitizer.
add_test(NAME coverage COMMAND test_random --test-suite=coverage)

# The longest start first.
set_tests_properties(random backends coverage PROPERTIES COST 100)

add_subdirectory(runtime)
add_subdirectory(capi)
add_subdirectory(fuzzers)
add_subdirectory(random/cases)
file(GLOB random_sources CONFIGURE_DEPENDS random/*.cpp)
target_sources(test_random PRIVATE ${random_sources})
target_sources(test_backends PRIVATE backends/formulas.cpp)
target_compile_definitions(test_lang PRIVATE OG_MANUAL="${PROJECT_SOURCE_DIR}/docs/language.md")
target_compile_definitions(test_passes PRIVATE
  OG_ARCHITECTURE="${PROJECT_SOURCE_DIR}/docs/architecture.md")
target_compile_definitions(test_derive PRIVATE
  OG_RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/derive/released")
