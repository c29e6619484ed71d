stele_layer(cellfile stele_index PkgConfig::lz4 PkgConfig::zstd ZLIB::ZLIB)
