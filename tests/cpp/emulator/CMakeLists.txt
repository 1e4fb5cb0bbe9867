# The process that runs emulated kernels. It is linked with the sanitizers but not instrumented,
# and exports what the kernels call.
file(GLOB device_sources CONFIGURE_DEPENDS device/*.cpp)
add_executable(emulated_device ${device_sources})
target_include_directories(emulated_device PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(emulated_device PRIVATE -O2 -fno-sanitize=all)
# Older sanitizers put their heap where a recent kernel may load a position-independent program.
target_link_options(emulated_device PRIVATE -fno-sanitize=all -fsanitize=address,undefined -no-pie)
target_link_libraries(emulated_device PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(emulated_device PROPERTIES ENABLE_EXPORTS ON CXX_VISIBILITY_PRESET default)

# Clang's sanitizer does not check the alignment of a struct that is copied, as a vector is.
find_program(OPGRAFT_EMULATOR_COMPILER g++ REQUIRED)

add_library(emulator STATIC emulator.cpp)
target_link_libraries(emulator PUBLIC opgraft_jit)
target_compile_definitions(emulator PRIVATE
  OG_EMULATOR_COMPILER="${OPGRAFT_EMULATOR_COMPILER}"
  OG_EMULATOR_PROGRAM="$<TARGET_FILE:emulated_device>"
  OG_EMULATOR_SHIM="${CMAKE_CURRENT_SOURCE_DIR}/device/shim.h")
add_dependencies(emulator emulated_device)
