stele_layer(balance stele_model)
