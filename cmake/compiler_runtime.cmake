# The compiler's runtime may be newer than the system's, as GCC 16's is on Debian 12. The programs then find a copy in
# a folder beside them, in a build and in a package alike.
set(compiler_runtime ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/runtime)
file(MAKE_DIRECTORY ${compiler_runtime})
separate_arguments(compiler_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
foreach(name libstdc++.so.6 libgcc_s.so.1 libgomp.so.1)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${compiler_flags} -print-file-name=${name}
                    OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    file(REAL_PATH ${library} library)
    if(EXISTS ${library} AND NOT library MATCHES "^(/usr)?/lib(64|/${CMAKE_LIBRARY_ARCHITECTURE})?/[^/]+$"
       AND ${library} IS_NEWER_THAN ${compiler_runtime}/${name})
        execute_process(COMMAND ${CMAKE_STRIP} -o ${compiler_runtime}/${name} ${library} COMMAND_ERROR_IS_FATAL ANY)
    endif()
endforeach()
set(CMAKE_INSTALL_RPATH $ORIGIN/runtime)
