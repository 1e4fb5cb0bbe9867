# The Python package is its sources, with the library and the header beside them.

# For a wheel, to which pyproject.toml adds the sources.
if(SKBUILD)
  # A wheel holds no links, so each versioned name would be another copy.
  set_property(TARGET opgraft PROPERTY VERSION)
  set_property(TARGET opgraft PROPERTY SOVERSION)
endif()
install(TARGETS opgraft
        LIBRARY DESTINATION opgraft COMPONENT python EXCLUDE_FROM_ALL
        PUBLIC_HEADER DESTINATION opgraft COMPONENT python EXCLUDE_FROM_ALL)

# For a checkout, where PYTHONPATH=<build>/python is enough. These are links, so that an edit needs
# no build, and relative ones, so that the checkout can move.
set(package ${PROJECT_BINARY_DIR}/python/opgraft)
file(REMOVE_RECURSE ${package})
function(link_into_package path name)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endfunction()

set(root ${CMAKE_CURRENT_SOURCE_DIR}/opgraft)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*.py)
foreach(name IN LISTS sources ITEMS py.typed)
  link_into_package(${root}/${name} ${name})
endforeach()
link_into_package(${PROJECT_SOURCE_DIR}/capi/opgraft.h opgraft.h)
link_into_package(${PROJECT_BINARY_DIR}/libopgraft.so libopgraft.so)
