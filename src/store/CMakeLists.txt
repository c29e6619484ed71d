stele_layer(store stele_base stele_metrics)
