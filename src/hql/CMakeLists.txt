find_library(CCTZ_LIBRARY cctz REQUIRED)
stele_layer(hql stele_client ${CCTZ_LIBRARY} PkgConfig::re2 ZLIB::ZLIB PkgConfig::zstd)
