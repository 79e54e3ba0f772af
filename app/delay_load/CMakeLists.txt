# A target that links taskscape_delay_load beside the core loads each of these libraries on the first call into it.
# docs/architecture.md describes the mechanism. On other platforms the target is empty, and they are linked as usual.
add_library(taskscape_delay_load INTERFACE)

# Installs the modules that such a target needs, if it is itself installed in `directory`.
function(install_import_modules directory)
    get_property(modules GLOBAL PROPERTY TASKSCAPE_IMPORT_MODULES)
    if(modules)
        install(TARGETS ${modules} LIBRARY DESTINATION ${directory}/imports ${ARGN})
    endif()
endfunction()

if(NOT (LINUX AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64))
    return()
endif()
enable_language(ASM)

# Each has a C interface, or one without data symbols, and takes a millisecond or more to load. A module is named after
# the first library of its group.
set(library_groups archive avif crypto curl hdf5 hwy|hwy_contrib lapacke|openblas lept matio tiff zip)

set(core_libraries ${OPENBLAS})
foreach(package formats highway plumbing)
    get_target_property(package_libraries PkgConfig::${package} INTERFACE_LINK_LIBRARIES)
    list(APPEND core_libraries ${package_libraries})
endforeach()

set(stubs ${CMAKE_CURRENT_BINARY_DIR}/stubs.S)
add_library(taskscape_import_stubs OBJECT resolve_import.cpp ${stubs})
target_link_libraries(taskscape_delay_load INTERFACE $<TARGET_OBJECTS:taskscape_import_stubs> ${CMAKE_DL_LIBS})
add_dependencies(taskscape_delay_load taskscape_import_stubs)

set(address_tables)
foreach(group IN LISTS library_groups)
    string(REGEX MATCH "^[^|]+" name ${group})
    set(module taskscape_import_${name})
    list(APPEND address_tables ${CMAKE_CURRENT_BINARY_DIR}/${name}.S)
    add_library(${module} MODULE ${CMAKE_CURRENT_BINARY_DIR}/${name}.S)
    # With --as-needed, it depends only on those of the core's libraries that its table refers to.
    target_link_libraries(${module} PRIVATE $<LINK_ONLY:taskscape_core_settings>)
    # An RPATH, unlike a RUNPATH, also applies to indirect dependencies, such as LAPACKE's LAPACK.
    target_link_options(${module} PRIVATE LINKER:--disable-new-dtags)
    set_target_properties(${module} PROPERTIES OUTPUT_NAME ${name} PREFIX "" LINKER_LANGUAGE CXX INSTALL_RPATH ""
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/imports)
    add_dependencies(${module} taskscape_import_stubs)
    add_dependencies(taskscape_delay_load ${module})
    set_property(GLOBAL APPEND PROPERTY TASKSCAPE_IMPORT_MODULES ${module})
endforeach()

set(generator ${CMAKE_CURRENT_SOURCE_DIR}/generate_imports.cmake)
add_custom_command(OUTPUT ${stubs} ${address_tables} DEPENDS taskscape_core ${generator}
    COMMENT "Listing the core's delay-loaded imports" VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DCORE=$<TARGET_FILE:taskscape_core> "-DLIBRARIES=${core_libraries}"
            "-DGROUPS=${library_groups}" -P ${generator})
