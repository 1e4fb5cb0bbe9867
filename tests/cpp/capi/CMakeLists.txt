target_link_libraries(test_capi PRIVATE opgraft)

# It leaks on purpose.
add_executable(exiting exiting.cpp)
target_include_directories(exiting PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(exiting PRIVATE opgraft Threads::Threads)
add_test(NAME exiting COMMAND exiting)
set_tests_properties(exiting PROPERTIES
  TIMEOUT 60
  ENVIRONMENT "OPGRAFT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernel_cache;LSAN_OPTIONS=detect_leaks=0")

# The manual's examples are built as strict C99 and C++17, and must print what it says.
set(manual ${PROJECT_SOURCE_DIR}/docs/c.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} page)
string(REGEX MATCH "```text\n([^`]*)```" found "${page}")
set(expected "${CMAKE_MATCH_1}")

foreach(language c cpp)
  string(REGEX MATCH "```${language}\n([^`]*)```" found "${page}")
  file(CONFIGURE OUTPUT example.${language} CONTENT "@CMAKE_MATCH_1@" @ONLY)
  set(example ${language}_example)
  add_executable(${example} ${CMAKE_CURRENT_BINARY_DIR}/example.${language})
  set_target_properties(${example} PROPERTIES
    C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(${example} PRIVATE -pedantic -Werror)
  target_link_libraries(${example} PRIVATE opgraft)
  add_test(NAME ${example} COMMAND ${example})
  set_tests_properties(${example} PROPERTIES
    PASS_REGULAR_EXPRESSION "^${expected}$" ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
endforeach()
