stele_layer(catalog stele_model SQLite::SQLite3)
