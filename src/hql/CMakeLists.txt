find_library(CCTZ_LIBRARY cctz REQUIRED)
stele_layer(hql stele_client stele_geometry ${CCTZ_LIBRARY} PkgConfig::re2 ZLIB::ZLIB PkgConfig::zstd)
