# Only `make compare-code` needs it, so it is left out of the default build.
add_executable(print_cases EXCLUDE_FROM_ALL print_cases.cpp
  ../arguments.cpp ../expressions.cpp ../functions.cpp ../indices.cpp ../motifs.cpp ../program.cpp
  ../scans.cpp ../statements.cpp ../../support/tensor.cpp)
target_link_libraries(print_cases PRIVATE opgraft_jit)
precompile_headers(print_cases)
