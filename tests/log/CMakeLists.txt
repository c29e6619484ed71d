stele_test(log stele_log stele_test_support)
