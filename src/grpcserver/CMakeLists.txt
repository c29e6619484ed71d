stele_layer(grpcserver stele_net stele_service protobuf::libprotobuf-lite)
