include(CMakePackageConfigHelpers)

# The programs find each other in one private folder, and two of them are linked into bin.
set(private_folder ${CMAKE_INSTALL_LIBDIR}/taskscape)
function(install_program target component)
    if(TARGET ${target})
        install(TARGETS ${target} RUNTIME DESTINATION ${private_folder} COMPONENT ${component}
                LIBRARY DESTINATION ${private_folder} COMPONENT ${component})
    endif()
endfunction()
install_program(taskscape runtime)
install_program(taskscape-cli runtime)
install_program(taskscape-learn learn)
install_program(taskscape_mpi mpi)
if(TARGET taskscape-parquet)
    # Debian 12 has no Arrow, so the reader takes its own along.
    install(TARGETS taskscape-parquet RUNTIME_DEPENDENCY_SET arrow RUNTIME DESTINATION ${private_folder} COMPONENT parquet)
    install(RUNTIME_DEPENDENCY_SET arrow POST_EXCLUDE_REGEXES "^(/usr)?/lib"
            LIBRARY DESTINATION ${private_folder}/arrow COMPONENT parquet)
endif()

set(made ${PROJECT_BINARY_DIR}/to-install)
file(MAKE_DIRECTORY ${made})
foreach(program taskscape taskscape-cli)
    file(CREATE_LINK ../${private_folder}/${program} ${made}/${program} SYMBOLIC)
    install(FILES ${made}/${program} TYPE BIN COMPONENT runtime)
endforeach()

add_custom_command(OUTPUT ${made}/taskscape.1.gz ${made}/completion DEPENDS taskscape-cli VERBATIM
    COMMAND taskscape-cli --manual > ${made}/taskscape.1
    COMMAND gzip -9nf ${made}/taskscape.1
    COMMAND taskscape-cli --completion > ${made}/completion)
add_custom_target(taskscape-manual ALL DEPENDS ${made}/taskscape.1.gz)
set(share ${CMAKE_INSTALL_DATADIR})
foreach(program taskscape taskscape-cli)
    install(FILES ${made}/taskscape.1.gz DESTINATION ${share}/man/man1 RENAME ${program}.1.gz COMPONENT runtime)
endforeach()
install(FILES ${made}/completion DESTINATION ${share}/bash-completion/completions RENAME taskscape-cli COMPONENT runtime)
install(FILES packaging/taskscape.desktop DESTINATION ${share}/applications COMPONENT runtime)
install(FILES packaging/taskscape.xml DESTINATION ${share}/mime/packages COMPONENT runtime)
install(FILES resources/taskscape.svg DESTINATION ${share}/icons/hicolor/scalable/apps COMPONENT runtime)
install(DIRECTORY docs projects DESTINATION ${share}/doc/taskscape COMPONENT runtime)
install(FILES README.md CHANGELOG.md CITATION.cff DESTINATION ${share}/doc/taskscape COMPONENT runtime)
install(FILES LICENSE DESTINATION ${share}/doc/taskscape RENAME copyright COMPONENT runtime)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Taskscape)
install(TARGETS taskscape_core EXPORT TaskscapeTargets ARCHIVE COMPONENT dev)
install(EXPORT TaskscapeTargets NAMESPACE Taskscape:: DESTINATION ${cmake_folder} COMPONENT dev)
install(DIRECTORY core DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/taskscape COMPONENT dev
        FILES_MATCHING PATTERN *.h PATTERN networks EXCLUDE)
write_basic_package_version_file(${made}/TaskscapeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/TaskscapeConfig.cmake cmake/core_dependencies.cmake ${made}/TaskscapeConfigVersion.cmake
        DESTINATION ${cmake_folder} COMPONENT dev)

# Training, MPI and Parquet are packages of their own, since each brings a hundred megabytes or more.
set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL runtime)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_NAME taskscape)
set(CPACK_PACKAGE_CONTACT "The Taskscape authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "how alike classification tasks are")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME taskscape)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The desktop app and the command line, for exact OTDD and Wasserstein task embeddings.")
# What is loaded at run time, and the one build of OpenBLAS that it is made for.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS "qt6-qpa-plugins, fonts-liberation, libopenblas0-openmp")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_RECOMMENDS "dataset-fashion-mnist, hdf5-filter-plugin, hdf5-filter-plugin-blosc-serial, ca-certificates")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS "taskscape-learn, taskscape-mpi, taskscape-parquet")
set(CPACK_DEBIAN_LEARN_DESCRIPTION "Trains the networks of the transfer lab, and runs pretrained ones.")
set(CPACK_DEBIAN_MPI_DESCRIPTION "Lets the command line share a run among MPI ranks.")
set(CPACK_DEBIAN_MPI_PACKAGE_RECOMMENDS openmpi-bin)
set(CPACK_DEBIAN_PARQUET_DESCRIPTION "Reads Parquet, Feather and Arrow files.")
set(CPACK_DEBIAN_PARQUET_PACKAGE_SHLIBDEPS OFF)
foreach(extra "learn;taskscape-learn;LEARN" "mpi;taskscape_mpi;MPI" "parquet;taskscape-parquet;PARQUET")
    list(POP_FRONT extra component target upper)
    if(TARGET ${target})
        list(APPEND CPACK_COMPONENTS_ALL ${component})
        set(CPACK_DEBIAN_${upper}_PACKAGE_DEPENDS "taskscape (= ${PROJECT_VERSION})")
    endif()
endforeach()
include(CPack)
