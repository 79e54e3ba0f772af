# Optimising the checked code takes longer than it saves in CI's runs.
set(memory_checks -fsanitize=address,undefined -fno-sanitize-recover=all -gline-tables-only -O0)
target_compile_options(taskscape_core_settings INTERFACE ${memory_checks} -fsanitize=fuzzer-no-link
    -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/coverage_ignorelist.txt)
target_compile_definitions(taskscape_core_settings INTERFACE _GLIBCXX_ASSERTIONS)

sources_in(fuzz_sources .)
add_executable(taskscape-fuzz ${fuzz_sources})
# The layers that parse, or that the parsers call with their input.
foreach(layer base data store formats import training analysis figure persistence)
    target_link_libraries(taskscape-fuzz PRIVATE taskscape_${layer})
endforeach()
target_link_libraries(taskscape-fuzz PRIVATE ${release_core} taskscape_core_settings)
target_link_options(taskscape-fuzz PRIVATE ${memory_checks} -fsanitize=fuzzer)
