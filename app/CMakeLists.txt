find_package(CLI11 2 REQUIRED)

add_executable(taskscape desktop/main.cpp)
qt_add_resources(taskscape icons BASE ${PROJECT_SOURCE_DIR}/resources FILES ${PROJECT_SOURCE_DIR}/resources/taskscape.svg PREFIX /)
target_link_libraries(taskscape PRIVATE taskscape_ui taskscape_delay_load)

sources_in(cli_sources cli)
add_executable(taskscape-cli ${cli_sources})
target_link_libraries(taskscape-cli PRIVATE taskscape_core taskscape_delay_load CLI11::CLI11 ${CMAKE_DL_LIBS})
target_compile_options(taskscape-cli PRIVATE $<$<CONFIG:Release>:-O1>)

# A module that the command line loads only to draw, so that other runs never pay for Qt's libraries.
add_library(taskscape_figures MODULE cli/figures/render_figures.cpp)
set_target_properties(taskscape_figures PROPERTIES PREFIX lib SUFFIX .so)
target_link_libraries(taskscape_figures PRIVATE taskscape_plot taskscape_delay_load)
target_compile_options(taskscape_figures PRIVATE $<$<CONFIG:Release>:-O1>)
add_dependencies(taskscape-cli taskscape_figures)

# A module that the command line loads only under mpirun, so that a plain run never pays for MPI's libraries.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
    add_library(taskscape_mpi MODULE mpi/mpi_cluster.cpp)
    set_target_properties(taskscape_mpi PROPERTIES SUFFIX .so)
    target_link_libraries(taskscape_mpi PRIVATE MPI::MPI_CXX)
    add_dependencies(taskscape-cli taskscape_mpi)
endif()

foreach(helper taskscape-parquet taskscape-learn taskscape_cuda)
    if(TARGET ${helper})
        add_dependencies(taskscape ${helper})
        add_dependencies(taskscape-cli ${helper})
    endif()
endforeach()
