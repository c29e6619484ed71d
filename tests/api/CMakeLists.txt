stele_test(api stele_client)
