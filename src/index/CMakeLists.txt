stele_layer(index stele_model stele_store stele_geometry)
