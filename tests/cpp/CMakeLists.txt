find_package(doctest REQUIRED)

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC main.cpp ${support_sources})
target_link_libraries(test_support PUBLIC opgraft_jit doctest::doctest)

# One program for each folder of tests.
file(GLOB_RECURSE test_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.cpp)
foreach(source IN LISTS test_sources)
  cmake_path(GET source PARENT_PATH suite)
  if(NOT TARGET test_${suite})
    add_executable(test_${suite})
    target_link_libraries(test_${suite} PRIVATE test_support)
    add_test(NAME ${suite} COMMAND test_${suite})
  endif()
  target_sources(test_${suite} PRIVATE ${source})
endforeach()

add_subdirectory(runtime)
add_subdirectory(capi)
