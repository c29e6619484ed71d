stele_layer(etcd stele_catalog PkgConfig::grpc)
