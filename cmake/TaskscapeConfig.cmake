# FindHDF5 tries a C compiler.
enable_language(C)
include(${CMAKE_CURRENT_LIST_DIR}/core_dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TaskscapeTargets.cmake)
