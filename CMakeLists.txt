cmake_minimum_required(VERSION 3.25)
project(stele VERSION 0.1.0 LANGUAGES CXX)

option(STELE_TESTS "Build the tests" OFF)
option(STELE_BENCH "Build the benchmarks" OFF)
set(STELE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# From the bottom up: a layer may use only those before it.
foreach(layer base model store log cellfile catalog service tablet node master engine rpc client hql cli)
  add_subdirectory(src/${layer})
endforeach()

if(STELE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(STELE_BENCH)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
