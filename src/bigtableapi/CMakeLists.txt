stele_layer(bigtableapi stele_model)
