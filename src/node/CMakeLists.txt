stele_layer(node stele_tablet stele_service)
