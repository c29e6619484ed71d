stele_layer(txn stele_service)
