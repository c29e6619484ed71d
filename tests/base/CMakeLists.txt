stele_test(base stele_base stele_test_support)
