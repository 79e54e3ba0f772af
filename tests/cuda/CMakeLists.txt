# The CUDA module's own source on Thrust's host back end, which tst_cuda loads where there is no GPU.
find_package(CUDAToolkit REQUIRED)
add_library(taskscape_cuda_host MODULE host_runtime.cpp ${PROJECT_SOURCE_DIR}/core/backend/cuda/module/thrust_device.cpp)
target_compile_definitions(taskscape_cuda_host PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_include_directories(taskscape_cuda_host SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(taskscape_cuda_host PRIVATE ${OPENBLAS} PkgConfig::plumbing)
add_dependencies(taskscape-tests taskscape_cuda taskscape_cuda_host)

add_executable(taskscape-bench-gpu ../bench/gpu.cpp)
target_link_libraries(taskscape-bench-gpu PRIVATE taskscape_core)
target_compile_options(taskscape-bench-gpu PRIVATE $<$<CONFIG:Release>:-O1>)

# For scripts/gpu-check: the suites that can use a GPU, without the app's libraries.
add_executable(taskscape-gpu-tests EXCLUDE_FROM_ALL ../core/tst_cuda.cpp ../core/tst_learner.cpp
    ../support/files.cpp ../support/main.cpp ../support/samples.cpp ../support/transport_problems.cpp)
target_link_libraries(taskscape-gpu-tests PRIVATE taskscape_core Qt6::Test Qt6::Widgets HDF5::HDF5 PkgConfig::plumbing ZLIB::ZLIB)
target_compile_definitions(taskscape-gpu-tests PRIVATE TASKSCAPE_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
target_compile_options(taskscape-gpu-tests PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(taskscape-gpu-tests PROPERTIES AUTOMOC ON UNITY_BUILD OFF)
