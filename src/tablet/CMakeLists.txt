stele_layer(tablet stele_cellfile stele_log stele_catalog PkgConfig::re2)
