stele_test(rpc stele_client)
