# The workloads of transactions and their checker, for the simulation and for chaos.
add_compile_options(${STELE_WARNINGS} -Og)

add_library(isolation_checker STATIC checker.cc dependencies.cc history.cc)
target_include_directories(isolation_checker PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(isolation_checker PUBLIC fmt::fmt)

add_library(isolation_workloads STATIC step_trap.cc teller.cc)
target_link_libraries(isolation_workloads PUBLIC isolation_checker stele_client)

add_executable(isolation_check check_main.cc)
target_link_libraries(isolation_check PRIVATE isolation_checker)

add_executable(isolation_test checker_test.cc)
target_link_libraries(isolation_test PRIVATE isolation_checker GTest::gtest_main)
gtest_discover_tests(isolation_test DISCOVERY_MODE PRE_TEST)
