stele_layer(log stele_model stele_store)
