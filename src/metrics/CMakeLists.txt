stele_layer(metrics stele_base)
