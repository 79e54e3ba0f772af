# The CUDA module, which the core loads at run time so that nothing else needs CUDA.
option(TASKSCAPE_CUDA "Build the CUDA module if the CUDA 13 toolkit is found" ${TASKSCAPE_APPS})
if(NOT TASKSCAPE_CUDA OR NOT LINUX OR TASKSCAPE_SANITIZE)
    return()
endif()
find_package(CUDAToolkit 13 QUIET)
if(NOT TARGET CUDA::cublas OR NOT TARGET CUDA::cusolver)
    message(STATUS "The CUDA module is not built: no CUDA 13 toolkit with cuBLAS and cuSOLVER was found.")
    return()
endif()
# nvcc 13 rejects GCC 16.
if(NOT CMAKE_CUDA_HOST_COMPILER)
    find_program(cuda_host_compiler NAMES $ENV{CUDAHOSTCXX} g++-15 g++-14 g++-13 g++-12 NO_CACHE)
    if(NOT cuda_host_compiler)
        message(STATUS "The CUDA module is not built: nvcc needs one of g++-12 to g++-15, or CMAKE_CUDA_HOST_COMPILER.")
        return()
    endif()
    set(CMAKE_CUDA_HOST_COMPILER ${cuda_host_compiler})
endif()
if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
# The driver compiles the embedded PTX for any GPU from Turing on, and caches the result.
set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "The GPUs to compile for")
enable_language(CUDA)
set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})

set(module_directory ${PROJECT_SOURCE_DIR}/core/backend/cuda/module)
set_source_files_properties(${module_directory}/thrust_device.cpp PROPERTIES LANGUAGE CUDA)
add_library(taskscape_cuda MODULE ${module_directory}/thrust_device.cpp ${module_directory}/cuda_libraries.cpp)
# nvcc's generated code does not pass -Wpedantic.
set_target_properties(taskscape_cuda PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" CUDA_STANDARD 20
    CUDA_VISIBILITY_PRESET hidden LINKER_LANGUAGE CXX UNITY_BUILD OFF)
target_link_libraries(taskscape_cuda PRIVATE CUDA::cudart_static CUDA::cublas CUDA::cusolver)
