stele_test(objectlog stele_objectlog)
