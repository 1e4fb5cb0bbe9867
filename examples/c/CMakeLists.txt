# A project of its own, which uses an installed opgraft.
cmake_minimum_required(VERSION 3.20)
project(opgraft_examples LANGUAGES C)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)

find_package(opgraft 0.1 REQUIRED)
foreach(example roi_align springs)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE opgraft::opgraft)
endforeach()

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_executable(roi_align_cuda roi_align_cuda.c)
  target_link_libraries(roi_align_cuda PRIVATE opgraft::opgraft CUDA::cudart)
endif()
