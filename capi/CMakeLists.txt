file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(opgraft SHARED ${sources})
add_library(opgraft::opgraft ALIAS opgraft)
target_include_directories(opgraft INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(opgraft PRIVATE opgraft_jit)
share_precompiled_headers(opgraft opgraft_jit)

# The C++ runtime is linked in and hidden, since Julia and conda load their own. The library is
# never unloaded, since its threads outlive every handle.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(opgraft PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--version-script=${exports} LINKER:--gc-sections LINKER:-z,nodelete)
set_target_properties(opgraft PROPERTIES
  SOVERSION 1  # The interface only grows, so this never changes.
  LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  PUBLIC_HEADER ${CMAKE_CURRENT_SOURCE_DIR}/opgraft.h)

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/opgraft)
install(TARGETS opgraft EXPORT opgraft INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES opgraft.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT opgraft NAMESPACE opgraft:: FILE opgraft-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(opgraft-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opgraft-config-version.cmake DESTINATION ${package_folder})

# `cpack` makes a tarball of all that.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME libopgraft-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)

# Relative to the file itself, so that `cmake --install --prefix` works, and the tree can move.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(opgraft.pc.in opgraft.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opgraft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
