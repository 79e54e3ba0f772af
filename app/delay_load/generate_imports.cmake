# Finds the symbols that the static library CORE imports from each of GROUPS, which are patterns for names in LIBRARIES.
# Writes stubs.S, with a stub for each symbol, and for each group an address table, in the working directory.
cmake_minimum_required(VERSION 4.4)

execute_process(COMMAND ${NM} --undefined-only --format=just-symbols ${CORE} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" symbols "${symbols}")
foreach(symbol IN LISTS symbols)
    set(is_imported_${symbol} TRUE)
endforeach()

set(stubs "#include \"app/delay_load/stubs.inc\"\n")
foreach(group IN LISTS GROUPS)
    string(REGEX MATCH "^[^|]+" module ${group})
    set(libraries ${LIBRARIES})
    list(FILTER libraries INCLUDE REGEX "/lib(${group})\\.so$")
    set(exports)
    if(libraries)
        execute_process(COMMAND ${NM} --dynamic --defined-only --without-symbol-versions --portability ${libraries}
                        OUTPUT_VARIABLE exports COMMAND_ERROR_IS_FATAL ANY)
        string(REPLACE "\n" ";" exports "${exports}")
    endif()

    set(table "#include \"app/delay_load/address_table.inc\"\n")
    foreach(export IN LISTS exports)
        # Name, type, address and size.
        if(NOT export MATCHES "^([^ ]+) (.) [^ ]+ (.+)$")
            continue()
        endif()
        set(symbol ${CMAKE_MATCH_1})
        if(NOT is_imported_${symbol})
            continue()
        elseif(CMAKE_MATCH_2 STREQUAL T OR CMAKE_MATCH_2 STREQUAL W)
            string(APPEND stubs "import_function ${module}, ${symbol}\n")
        elseif(module STREQUAL hdf5)
            string(APPEND stubs "import_hdf5_variable ${symbol}, 0x${CMAKE_MATCH_3}\n")
        else()
            # Any other variable makes its library an ordinary dependency, which is slower but correct.
            continue()
        endif()
        string(APPEND table "export_address ${symbol}\n")
        unset(is_imported_${symbol})
    endforeach()
    # Unlike file(WRITE), this leaves an unchanged file alone, so nothing is linked again.
    file(CONFIGURE OUTPUT ${module}.S CONTENT "${table}")
endforeach()
file(CONFIGURE OUTPUT stubs.S CONTENT "${stubs}")
