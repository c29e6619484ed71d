stele_test(balance stele_balance stele_tablet)
