# The Python package is its sources, with the library and the header beside them.
set(header ${PROJECT_SOURCE_DIR}/capi/opgraft.h)

# For a wheel, to which pyproject.toml adds the sources.
install(FILES ${header} DESTINATION opgraft COMPONENT python EXCLUDE_FROM_ALL)
install(PROGRAMS $<TARGET_FILE:opgraft> RENAME libopgraft.so
        DESTINATION opgraft COMPONENT python EXCLUDE_FROM_ALL)

# For a checkout, where PYTHONPATH=<build>/python is enough. These are links, so that an edit needs
# no build, and relative ones, so that the checkout can move.
set(package ${PROJECT_BINARY_DIR}/python/opgraft)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS opgraft/*.py opgraft/py.typed)
foreach(path IN LISTS sources ITEMS ${header} ${PROJECT_BINARY_DIR}/libopgraft.so)
  cmake_path(GET path FILENAME name)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${package})
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()
