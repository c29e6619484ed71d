stele_layer(rpc stele_service)
