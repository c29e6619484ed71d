stele_layer(grpcclient stele_base PkgConfig::grpc)
