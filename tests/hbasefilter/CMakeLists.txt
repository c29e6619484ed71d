stele_test(hbasefilter stele_test_support stele_client stele_hbasemodel)
target_compile_definitions(hbasefilter_test PRIVATE CASES_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/cases")
