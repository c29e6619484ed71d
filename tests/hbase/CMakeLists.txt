stele_test(hbase stele_hbase)
target_sources(hbase_test PRIVATE ../rpc/fake_service.cc)
