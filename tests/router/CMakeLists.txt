stele_test(router stele_router)
