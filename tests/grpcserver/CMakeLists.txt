stele_test(grpcserver stele_grpcserver PkgConfig::nghttp2 ZLIB::ZLIB)
