stele_layer(bulk stele_records stele_client stele_cellfile stele_tablet PkgConfig::lz4)
