stele_test(console stele_console stele_client)
