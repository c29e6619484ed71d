stele_test(sharedstore stele_sharedstore stele_test_support)

add_executable(claim_store claim/main.cc)
target_compile_options(claim_store PRIVATE ${STELE_WARNINGS})
target_link_libraries(claim_store PRIVATE stele_sharedstore)
