stele_layer(cellfile stele_model stele_store PkgConfig::lz4 PkgConfig::zstd ZLIB::ZLIB)
