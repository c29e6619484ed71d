# The fuzzers are built in one of two ways. For `make fuzz`, Clang builds the whole project with
# sanitizers. In an ordinary build, it compiles just the layers that have parsers a second time, and
# those objects come before the ordinary libraries in the link.
set(layers base metrics model store sharedstore log geometry index cellfile catalog objectlog service
           router txn hbasefilter bigtablefilter tablet changes node master access engine net rpc
           client hql hbasemodel hbase records)
list(TRANSFORM layers PREPEND stele_)
set(parsers cellfile geometry hbase hbasefilter hql hqltext index log objectlog records rpc tablet)

if(STELE_SANITIZE AND NOT STELE_SANITIZE MATCHES fuzzer)
  return()  # The sanitizers of g++ and Clang cannot share a program.
endif()
if(NOT STELE_SANITIZE)
  find_program(clang NAMES clang++-19 clang++ NO_CACHE)
  execute_process(COMMAND ${clang} -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(resources)
    file(GLOB_RECURSE runtime ${resources}/lib/libclang_rt.fuzzer*.a)
  endif()
  if(NOT runtime)
    add_test(NAME Fuzz.NeedsClangAndLibFuzzer COMMAND false)
    set_tests_properties(Fuzz.NeedsClangAndLibFuzzer PROPERTIES SKIP_RETURN_CODE 1)
    return()
  endif()
  set(launcher ${CMAKE_CURRENT_SOURCE_DIR}/with-compiler.sh ${clang})
  foreach(layer ${parsers})
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${layer}/*.cc)
    add_library(fuzz_${layer} OBJECT ${sources})
    stele_batch(fuzz_${layer})
    set_target_properties(fuzz_${layer} PROPERTIES CXX_COMPILER_LAUNCHER "${launcher}"
                                                   EXPORT_COMPILE_COMMANDS OFF)
    target_compile_definitions(fuzz_${layer} PRIVATE $<TARGET_PROPERTY:stele_${layer},COMPILE_DEFINITIONS>)
    target_compile_options(fuzz_${layer} PRIVATE -O0 -w -fsanitize=address,undefined,fuzzer-no-link
                                                 -fno-sanitize-recover=all)
    target_link_libraries(fuzz_${layer} PRIVATE stele_${layer})
    list(APPEND instrumented $<TARGET_OBJECTS:fuzz_${layer}>)
  endforeach()
endif()

add_library(fuzz_support STATIC mutate_fields.cc sandbox.cc target.cc)
target_compile_definitions(fuzz_support PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
target_compile_options(fuzz_support PUBLIC ${STELE_WARNINGS} -Og)
target_link_libraries(fuzz_support PUBLIC stele_test_support ${layers})

add_custom_target(fuzzers)
foreach(name cellfile filter hbase hql import log native)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc)
  set_target_properties(${name}_fuzzer PROPERTIES CXX_LINKER_LAUNCHER "${launcher}")
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=address,undefined,fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE ${instrumented} fuzz_support)
  add_dependencies(fuzzers ${name}_fuzzer)
  add_test(NAME Fuzz.${name} COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/fuzz_run.py
                                     --build ${PROJECT_BINARY_DIR} --runs 2000 ${name})
endforeach()
