stele_test(index stele_index)
