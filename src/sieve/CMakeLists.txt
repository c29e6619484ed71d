stele_layer(sieve stele_model)
