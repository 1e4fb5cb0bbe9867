target_sources(test_runtime PRIVATE allocations.cpp fake_driver.cpp)

find_path(OPGRAFT_CUDA_HEADERS cudaTypedefs.h
          PATHS ENV CUDA_HOME /usr/local/cuda /opt/cuda PATH_SUFFIXES include)
if(OPGRAFT_CUDA_HEADERS)
  target_include_directories(test_runtime SYSTEM PRIVATE ${OPGRAFT_CUDA_HEADERS})
endif()
