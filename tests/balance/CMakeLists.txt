stele_test(balance stele_balance)
