stele_layer(engine stele_node stele_master)
