stele_layer(router stele_service)
