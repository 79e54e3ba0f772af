set(core ${PROJECT_SOURCE_DIR}/core)
add_compile_options(-fsanitize=thread -gline-tables-only -O1)
add_link_options(-fsanitize=thread)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)

add_executable(taskscape-job-races job_runner_races.cpp ${PROJECT_SOURCE_DIR}/ui/state/job_runner.cpp
    ${core}/base/option_reference.cpp ${core}/base/progress.cpp ${core}/base/text.cpp)
set_target_properties(taskscape-job-races PROPERTIES AUTOMOC ON)
target_link_libraries(taskscape-job-races PRIVATE Qt6::Core fmt::fmt)

sources_in(solver_sources ${core}/base ${core}/transport ${core}/backend ${core}/backend/cpu)
# threaded_loops.cpp replaces the first, and the exact solver does not call the others.
list(FILTER solver_sources EXCLUDE REGEX "/(parallel|gromov|sinkhorn)\\.cpp$")
set(kernel_sources ${core}/kernels/product.cpp ${core}/kernels/rows.cpp ${core}/kernels/scan.cpp ${core}/kernels/tree_scan.cpp)
add_executable(taskscape-solver-races solver_races.cpp threaded_loops.cpp ${solver_sources} ${kernel_sources}
    ${core}/analysis/stage_runner.cpp ${core}/store/atomic_file.cpp ${core}/store/stage_cache.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# ThreadSanitizer ignores accesses of more than 16 bytes, so the test runs the SSE4 kernels.
target_compile_definitions(taskscape-solver-races PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX2|HWY_AVX3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)"
    $<TARGET_PROPERTY:taskscape_core,INTERFACE_COMPILE_DEFINITIONS>)
target_link_libraries(taskscape-solver-races PRIVATE ${release_core} Eigen3::Eigen fmt::fmt $<LINK_ONLY:taskscape_core_settings>)
