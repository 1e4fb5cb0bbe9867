cmake_minimum_required(VERSION 3.20)
project(opgraft VERSION 0.1.0 LANGUAGES C CXX)

option(OPGRAFT_TESTS "Build the C++ tests, which need doctest" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The interpreter and the constant folder must round each operation as written.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12[.]")
  # When optimising, it sees these faults in its own std::string and std::vector.
  foreach(warning restrict free-nonheap-object stringop-overflow stringop-overread)
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-${warning}>)
  endforeach()
endif()

find_package(Threads REQUIRED)
include(cmake/precompile.cmake)
include(cmake/source_digest.cmake)

file(GLOB_RECURSE templates CONFIGURE_DEPENDS templates/*)
set(embedded ${PROJECT_BINARY_DIR}/embedded_templates.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/templates -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${templates} cmake/embed.cmake
  COMMENT "Embedding templates/")

file(GLOB_RECURSE jit_sources CONFIGURE_DEPENDS jit/*.cpp)
add_library(opgraft_jit STATIC ${jit_sources} ${embedded})
target_include_directories(opgraft_jit PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opgraft_jit PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
precompile_headers(opgraft_jit)
# These decide how an external compiler is run, so they are part of the kernel cache's keys.
define_source_digest(jit/runtime/cpu/host_compiler.cpp)
define_source_digest(jit/runtime/cuda/nvrtc.cpp jit/runtime/cuda/ptx_hazard.cpp)

add_subdirectory(capi)
add_subdirectory(bindings/python)

if(OPGRAFT_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(bench/fit EXCLUDE_FROM_ALL)
endif()
