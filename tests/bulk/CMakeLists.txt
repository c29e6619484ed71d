stele_test(bulk stele_bulk stele_test_support)
