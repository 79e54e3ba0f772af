# Parquet is read by a program of its own, where Apache Arrow is found. scripts/get-arrow puts it in build/arrow.
# Only Arrow is taken from there: its other libraries must not stand in for the system's.
find_library(ARROW arrow HINTS ${TASKSCAPE_ARROW}/lib ${PROJECT_SOURCE_DIR}/build/arrow/lib)
find_library(PARQUET parquet HINTS ${TASKSCAPE_ARROW}/lib ${PROJECT_SOURCE_DIR}/build/arrow/lib)
find_path(ARROW_INCLUDE parquet/arrow/reader.h HINTS ${TASKSCAPE_ARROW}/include ${PROJECT_SOURCE_DIR}/build/arrow/include)
if(ARROW AND PARQUET AND ARROW_INCLUDE)
    cmake_path(GET ARROW PARENT_PATH arrow_libraries)
    find_package(nlohmann_json 3 REQUIRED)
    add_executable(taskscape-parquet parquet.cpp)
    target_include_directories(taskscape-parquet SYSTEM PRIVATE ${ARROW_INCLUDE})
    target_link_directories(taskscape-parquet PRIVATE ${arrow_libraries})
    # Here a link, and in a package a copy.
    file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    file(CREATE_LINK ${arrow_libraries} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/arrow SYMBOLIC)
    set_target_properties(taskscape-parquet PROPERTIES INSTALL_RPATH "$ORIGIN/runtime;$ORIGIN/arrow" INSTALL_RPATH_USE_LINK_PATH OFF)
    target_link_libraries(taskscape-parquet PRIVATE ${PARQUET} ${ARROW} nlohmann_json::nlohmann_json)
    target_compile_options(taskscape-parquet PRIVATE $<$<CONFIG:Release>:-O1>)
endif()

# Networks train in a program of their own, so that the others never load libtorch, and outlive its crashes.
if(TARGET taskscape_networks)
    add_executable(taskscape-learn learn.cpp)
    target_link_libraries(taskscape-learn PRIVATE taskscape_networks taskscape_learner_base)
    get_target_property(torch_folders taskscape_networks LINK_DIRECTORIES)
    if(torch_folders)
        set_property(TARGET taskscape-learn APPEND PROPERTY INSTALL_RPATH ${torch_folders})
    endif()
endif()
