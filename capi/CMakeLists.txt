file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(opgraft SHARED ${sources})
target_include_directories(opgraft INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(opgraft PRIVATE opgraft_jit)

# The C++ runtime is linked in and hidden, since Julia and conda load their own. The library is
# never unloaded, since its threads outlive every handle.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(opgraft PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--version-script=${exports} LINKER:--gc-sections LINKER:-z,nodelete)
set_target_properties(opgraft PROPERTIES
  LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  PUBLIC_HEADER ${CMAKE_CURRENT_SOURCE_DIR}/opgraft.h)

include(GNUInstallDirs)
install(TARGETS opgraft)
