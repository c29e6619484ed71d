find_library(CCTZ_LIBRARY cctz REQUIRED)
pkg_check_modules(uuid REQUIRED IMPORTED_TARGET uuid)
stele_layer(hql stele_client ${CCTZ_LIBRARY} PkgConfig::re2 PkgConfig::uuid ZLIB::ZLIB)
