stele_test(member stele_client stele_cluster)
