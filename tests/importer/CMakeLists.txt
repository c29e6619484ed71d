stele_test(importer stele_importer)
