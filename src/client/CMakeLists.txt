stele_layer(client stele_engine stele_router stele_rpc stele_txn)
