cmake_minimum_required(VERSION 4.4)
project(Taskscape VERSION 0.2.0 LANGUAGES C CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
    message(FATAL_ERROR "Taskscape needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. See docs/install.md.")
endif()

option(TASKSCAPE_APPS "Build the desktop app and the command line, which need Qt" ON)
option(TASKSCAPE_TESTS "Build the tests and benchmarks" ON)
option(TASKSCAPE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and looking for them would rule out unity builds.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TASKSCAPE_WERROR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The core also goes into the Python module, which shows none of its symbols.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# Eigen's, Qt's and the JSON library's templates take most of a file's time, and a batch of files pays for them once.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several files at a time")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 22 CACHE STRING "How many files at a time")
# Otherwise CMake pads the search path with an empty entry, which stands for the folder that a program is run from.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries are installed")
include(GNUInstallDirs)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

# Multiply-adds are fused only where a kernel asks, so that every processor gives the same numbers.
add_compile_options(-Wall -Wextra -Wpedantic -ffp-contract=off)
if(LINUX)
    add_link_options(LINKER:--as-needed)
    include(cmake/compiler_runtime.cmake)
elseif(WIN32)
    add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN)
    # With it, every narrow string that names a file is UTF-8, as on the other systems.
    enable_language(RC)
    add_library(taskscape_manifest INTERFACE)
    target_sources(taskscape_manifest INTERFACE
        $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${PROJECT_SOURCE_DIR}/packaging/windows.rc>)
    link_libraries($<BUILD_INTERFACE:taskscape_manifest>)
endif()
include_directories(${PROJECT_SOURCE_DIR})

find_program(CCACHE ccache)
if(CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER
        ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

# Sets `variable` to the sources and headers in the folders that follow.
function(sources_in variable)
    list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE sources)
    list(TRANSFORM ARGN APPEND "/*.h" OUTPUT_VARIABLE headers)
    file(GLOB found CONFIGURE_DEPENDS ${sources} ${headers})
    set(${variable} ${found} PARENT_SCOPE)
endfunction()

add_subdirectory(core)

add_subdirectory(app/delay_load)
add_subdirectory(app/helpers)
add_subdirectory(app/python)
if(NOT TASKSCAPE_APPS)
    return()
endif()

set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF)
# Qt 6.4's moc cannot parse libstdc++'s <concepts>, so it is told that it already has.
set(CMAKE_AUTOMOC_MOC_OPTIONS -D_GLIBCXX_CONCEPTS)
find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Svg PrintSupport)
add_subdirectory(ui)
add_subdirectory(app)
include(cmake/install.cmake)
if(TASKSCAPE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
