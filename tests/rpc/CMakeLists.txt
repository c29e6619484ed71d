stele_test(rpc stele_client)
target_sources(rpc_test PRIVATE ../router/fake_cluster.cc)
