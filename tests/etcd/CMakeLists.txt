stele_test(etcd stele_etcd)

# These need a server, so test_etcd.py runs them.
file(GLOB sources CONFIGURE_DEPENDS live/*.cc)
add_executable(live_etcd_test ${sources} ../catalog/contract.cc)
target_include_directories(live_etcd_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(live_etcd_test PRIVATE ${STELE_WARNINGS} -Og)
target_link_libraries(live_etcd_test PRIVATE stele_etcd GTest::gtest_main)
