target_sources(test_runtime PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/fake_driver.cpp)

find_path(OPGRAFT_CUDA_HEADERS cudaTypedefs.h
          PATHS ENV CUDA_HOME /usr/local/cuda /opt/cuda PATH_SUFFIXES include)
if(OPGRAFT_CUDA_HEADERS)
  target_include_directories(test_runtime SYSTEM PRIVATE ${OPGRAFT_CUDA_HEADERS})
endif()
