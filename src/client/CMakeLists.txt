stele_layer(client stele_engine stele_rpc)
