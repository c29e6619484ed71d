stele_test(console stele_console)
