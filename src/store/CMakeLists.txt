stele_layer(store stele_base)
