stele_layer(records stele_model stele_geometry stele_sharedstore stele_hql EXPAT::EXPAT ZLIB::ZLIB PkgConfig::zstd
            simdjson::simdjson)
