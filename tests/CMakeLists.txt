find_package(Qt6 REQUIRED COMPONENTS Network Test)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)

sources_in(test_sources support core ui app)
add_executable(taskscape-tests ${test_sources})
target_link_libraries(taskscape-tests PRIVATE taskscape_ui Qt6::Network Qt6::Test HDF5::HDF5 Qt6::Svg PkgConfig::plumbing ZLIB::ZLIB)
target_compile_definitions(taskscape-tests PRIVATE
    TASKSCAPE_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
    TASKSCAPE_CLI="$<TARGET_FILE:taskscape-cli>"
    TASKSCAPE_MPIEXEC="$<$<TARGET_EXISTS:taskscape_mpi>:${MPIEXEC_EXECUTABLE}>")
target_compile_options(taskscape-tests PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(taskscape-tests PROPERTIES AUTOMOC ON)
add_dependencies(taskscape-tests taskscape-cli)

list(FILTER test_sources INCLUDE REGEX "/tst_[a-z_]+\\.cpp$")
foreach(source IN LISTS test_sources)
    cmake_path(GET source STEM suite)
    add_test(NAME ${suite} COMMAND taskscape-tests ${suite})
    set_tests_properties(${suite} PROPERTIES TIMEOUT 600)
endforeach()

if(TARGET taskscape_python)
    add_test(NAME python COMMAND ${PROJECT_BINARY_DIR}/python-tools/bin/python -m pytest -q -rfEs WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    # It is the longest suite. With no times from an earlier run, ctest would start it last, and leave a core idle.
    set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python TIMEOUT 600 COST 1000)
endif()

foreach(bench app explore window)
    add_executable(taskscape-bench-${bench} bench/${bench}.cpp)
    target_link_libraries(taskscape-bench-${bench} PRIVATE taskscape_ui)
    target_compile_options(taskscape-bench-${bench} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

add_executable(taskscape-bench-repaint bench/repaint.cpp)
target_link_libraries(taskscape-bench-repaint PRIVATE taskscape_plot)
target_compile_options(taskscape-bench-repaint PRIVATE $<$<CONFIG:Release>:-O1>)

foreach(bench read save)
    add_executable(taskscape-bench-${bench} bench/${bench}.cpp)
    target_link_libraries(taskscape-bench-${bench} PRIVATE taskscape_core)
endforeach()

# It times the parallel loops by wrapping their symbols, whose mangled names are those of libstdc++ on Linux.
if(LINUX)
    set(parallel_for _ZN9taskscape11parallelForElRKSt8functionIFvlEEl)
    set(parallel_chunks _ZN9taskscape14parallelChunksEllRKSt8functionIFvllEE)
    add_executable(taskscape-bench-transport bench/transport.cpp)
    target_link_libraries(taskscape-bench-transport PRIVATE taskscape_core)
    target_compile_options(taskscape-bench-transport PRIVATE $<$<CONFIG:Release>:-O1>)
    target_compile_definitions(taskscape-bench-transport PRIVATE
        TASKSCAPE_PARALLEL_FOR="${parallel_for}" TASKSCAPE_PARALLEL_CHUNKS="${parallel_chunks}")
    target_link_options(taskscape-bench-transport PRIVATE LINKER:--wrap=${parallel_for},--wrap=${parallel_chunks})
endif()

add_executable(taskscape-bench-learn bench/learn.cpp)
target_link_libraries(taskscape-bench-learn PRIVATE taskscape_core)

add_executable(taskscape-bench-umap bench/umap.cpp)
target_link_libraries(taskscape-bench-umap PRIVATE taskscape_core)

if(TARGET taskscape_cuda)
    add_subdirectory(cuda)
endif()

# Only so that the linter sees it. The Python tests build it against an installed copy.
add_library(taskscape_example OBJECT EXCLUDE_FROM_ALL ../examples/find-package/main.cpp)
target_link_libraries(taskscape_example PRIVATE taskscape_core)

# oneDNN's products are the yardstick for ours.
find_library(DNNL dnnl)
if(DNNL)
    add_executable(taskscape-bench-floors bench/floors.cpp)
    target_link_libraries(taskscape-bench-floors PRIVATE taskscape_core ${DNNL})
endif()

# A target that is left out for lack of a dependency is reported as a skipped test, which scripts/check-skips finds.
foreach(target taskscape-learn taskscape_mpi taskscape-parquet taskscape_python taskscape-bench-floors)
    if(NOT TARGET ${target})
        add_test(NAME ${target} COMMAND ${CMAKE_COMMAND} -E echo "SKIP   : A dependency of ${target} was not found.")
        set_tests_properties(${target} PROPERTIES SKIP_REGULAR_EXPRESSION SKIP)
    endif()
endforeach()

# scripts/sanitize builds these with Clang, in a directory of their own.
if(TASKSCAPE_SANITIZE)
    # Supplies the layers that a program links but does not test, which saves compiling them again.
    set(release_core ${PROJECT_SOURCE_DIR}/build/core/libtaskscape_core.a)
    add_subdirectory(fuzz)
    add_subdirectory(threads)
else()
    # Only so that the linter sees them. Each target is one translation unit, which can have only one main function.
    sources_in(fuzz_sources fuzz)
    add_library(taskscape_sanitized_sources OBJECT EXCLUDE_FROM_ALL ${fuzz_sources} threads/job_runner_races.cpp)
    target_link_libraries(taskscape_sanitized_sources PRIVATE taskscape_ui)
    add_library(taskscape_solver_race_sources OBJECT EXCLUDE_FROM_ALL threads/solver_races.cpp threads/threaded_loops.cpp)
    target_link_libraries(taskscape_solver_race_sources PRIVATE taskscape_core)
endif()
