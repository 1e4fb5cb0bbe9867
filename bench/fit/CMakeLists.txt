# The whole library again, with the tool's functions beside the public ones. It has the library's
# file name, so that the Python package can run on it and the tool can watch those runs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(opgraft_fit MODULE ${sources} $<TARGET_OBJECTS:opgraft>)
target_link_libraries(opgraft_fit PRIVATE opgraft_jit)
share_precompiled_headers(opgraft_fit opgraft_jit)
target_link_options(opgraft_fit PRIVATE $<TARGET_PROPERTY:opgraft,LINK_OPTIONS>)
set_target_properties(opgraft_fit PROPERTIES OUTPUT_NAME opgraft)
