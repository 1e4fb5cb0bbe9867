target_link_libraries(test_capi PRIVATE opgraft)

# It leaks on purpose.
add_executable(exiting exiting.cpp)
target_include_directories(exiting PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(exiting PRIVATE opgraft Threads::Threads)
add_test(NAME exiting COMMAND exiting)
set_tests_properties(exiting PROPERTIES
  TIMEOUT 60
  ENVIRONMENT "OPGRAFT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernel_cache;LSAN_OPTIONS=detect_leaks=0")

# The example in the manual is built as strict C99, and must print what the manual says.
set(manual ${PROJECT_SOURCE_DIR}/docs/c.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} page)
string(REGEX MATCH "```c\n([^`]*)```[^`]*```text\n([^`]*)```" found "${page}")
set(expected "${CMAKE_MATCH_2}")
file(CONFIGURE OUTPUT example.c CONTENT "@CMAKE_MATCH_1@" @ONLY)

add_executable(c_example ${CMAKE_CURRENT_BINARY_DIR}/example.c)
set_target_properties(c_example PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(c_example PRIVATE -pedantic -Werror)
target_link_libraries(c_example PRIVATE opgraft)
add_test(NAME c_example COMMAND c_example)
set_tests_properties(c_example PROPERTIES PASS_REGULAR_EXPRESSION "^${expected}$")
