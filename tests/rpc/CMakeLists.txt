stele_test(rpc stele_client stele_test_support)
target_sources(rpc_test PRIVATE ../router/fake_cluster.cc)
