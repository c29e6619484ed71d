stele_layer(model stele_base)
