include(${PROJECT_SOURCE_DIR}/cmake/core_dependencies.cmake)

# Debian prefers OpenBLAS's pthread build, whose idle threads spin for longer than a small job takes.
find_library(OPENBLAS openblas HINTS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp REQUIRED)

# Each file compiles itself once for each instruction set, which rules out precompiled headers and unity builds.
sources_in(kernel_sources kernels)
add_library(taskscape_kernels OBJECT ${kernel_sources})
set_target_properties(taskscape_kernels PROPERTIES UNITY_BUILD OFF)
target_compile_definitions(taskscape_kernels PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
target_link_libraries(taskscape_kernels PRIVATE PkgConfig::highway fmt::fmt OpenMP::OpenMP_CXX)

# What every layer compiles with, and their one precompiled header.
add_library(taskscape_core_settings INTERFACE)
set(public_libraries Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json)
set(private_libraries ${CMAKE_DL_LIBS} ${OPENBLAS} PkgConfig::highway PkgConfig::plumbing PkgConfig::formats
    FastFloat::fast_float HDF5::HDF5 OpenMP::OpenMP_CXX)
set(public_definitions EIGEN_DONT_PARALLELIZE TASKSCAPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(taskscape_core_settings INTERFACE ${public_libraries} ${private_libraries})
target_compile_definitions(taskscape_core_settings INTERFACE ${public_definitions})

add_library(taskscape_core STATIC $<TARGET_OBJECTS:taskscape_kernels>)
set_target_properties(taskscape_core PROPERTIES EXPORT_NAME core)
target_compile_features(taskscape_core PUBLIC cxx_std_23)
target_include_directories(taskscape_core INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/taskscape>)
target_compile_definitions(taskscape_core PUBLIC ${public_definitions})
target_link_libraries(taskscape_core PUBLIC ${public_libraries} PRIVATE ${private_libraries})

# Adds the target taskscape_<first directory> to the core. Its files may include only its own directories and those of
# the layers that were added before it; otherwise the build fails.
set(visible_directories kernels)
function(add_layer name)
    list(APPEND visible_directories ${ARGV})
    set(visible_directories ${visible_directories} PARENT_SCOPE)
    set(sources)
    foreach(directory IN LISTS ARGV)
        file(GLOB_RECURSE found CONFIGURE_DEPENDS ${directory}/*.cpp ${directory}/*.h)
        list(APPEND sources ${found})
    endforeach()
    list(FILTER sources EXCLUDE REGEX "/training/networks/|/cuda/module/")
    set(check ${PROJECT_SOURCE_DIR}/cmake/check_layer.cmake)
    add_custom_command(OUTPUT ${name}.checked DEPENDS ${sources} ${check} COMMENT "Checking the includes of core/${name}"
        COMMAND ${CMAKE_COMMAND} "-DFILES=${sources}" "-DVISIBLE=${visible_directories}" -P ${check}
        COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked VERBATIM)
    add_library(taskscape_${name} OBJECT ${sources} ${name}.checked)
    target_link_libraries(taskscape_${name} PRIVATE taskscape_core_settings)
    if(name STREQUAL base)
        target_precompile_headers(taskscape_base PRIVATE
            <Eigen/Core> <fmt/format.h> <algorithm> <filesystem> <functional> <map> <mutex> <random> <ranges> <variant>)
    else()
        target_precompile_headers(taskscape_${name} REUSE_FROM taskscape_base)
    endif()
    target_sources(taskscape_core PRIVATE $<TARGET_OBJECTS:taskscape_${name}>)
endfunction()

add_layer(base)
add_layer(data numerics)
target_include_directories(taskscape_data SYSTEM PRIVATE ${Boost_INCLUDE_DIRS} ${LBFGSPP_INCLUDE_DIR})
add_layer(embedding)
add_layer(store)
add_layer(formats)
add_layer(import io)
add_layer(transport backend)
add_layer(distance)
add_layer(audit)
add_layer(training encode)
add_layer(analysis measures)
add_layer(report)
add_layer(figure)
add_layer(queries)
add_layer(persistence)
add_layer(explore)
# These layers have no inner loop that -O3 would speed up.
foreach(layer analysis report figure persistence explore)
    target_compile_options(taskscape_${layer} PRIVATE $<$<CONFIG:Release>:-O2>)
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/cuda.cmake)

# The one user of libtorch: the system's, or that of the PyTorch whose folder TASKSCAPE_TORCH names. PyTorch's own
# CMake files are passed over, since they ask for the CUDA toolkit, which a wheel does not need.
set(TASKSCAPE_TORCH "" CACHE PATH "A PyTorch or libtorch folder, with include and lib in it; OFF for none")
set(torch_search NO_CACHE)
if(TASKSCAPE_TORCH)
    # conda keeps them at the root of the environment, above its site-packages.
    cmake_path(SET environment NORMALIZE ${TASKSCAPE_TORCH}/../../../..)
    list(APPEND torch_search PATHS ${TASKSCAPE_TORCH} ${environment} PATH_SUFFIXES include lib NO_DEFAULT_PATH REQUIRED)
endif()
find_path(torch_include torch/script.h ${torch_search})
foreach(library torch torch_cpu c10)
    find_library(${library}_library ${library} ${torch_search})
endforeach()
if(torch_include AND torch_library AND NOT TASKSCAPE_TORCH STREQUAL OFF)
    sources_in(network_sources training/networks)
    add_library(taskscape_networks OBJECT ${network_sources})
    # Its headers take longer to compile than all of these files.
    set_target_properties(taskscape_networks PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(taskscape_networks PRIVATE $<$<CONFIG:Release>:-O1>)
    target_include_directories(taskscape_networks SYSTEM PRIVATE ${torch_include} ${torch_include}/torch/csrc/api/include)
    if(LINUX)
        # Nothing calls libtorch.so itself, but it is what loads the CUDA kernels.
        set(torch_library -Wl,--push-state,--no-as-needed ${torch_library} -Wl,--pop-state)
    endif()
    target_link_libraries(taskscape_networks PUBLIC ${torch_library} ${torch_cpu_library} ${c10_library})
    if(TASKSCAPE_TORCH)
        # Where they really are, beside the newer C++ runtime that they may need.
        file(REAL_PATH ${torch_cpu_library} torch_file)
        cmake_path(GET torch_file PARENT_PATH torch_directory)
        target_link_directories(taskscape_networks PUBLIC ${torch_directory})
    endif()

    # Only this much of the core goes beside a PyTorch, which has a BLAS and an OpenMP of its own.
    add_library(taskscape_learner_base STATIC base/memory.cpp base/option_reference.cpp base/text.cpp training/message.cpp $<TARGET_OBJECTS:taskscape_kernels>)
    target_link_libraries(taskscape_learner_base PRIVATE PkgConfig::highway fmt::fmt)
endif()
