stele_layer(hbase stele_hbasemodel stele_net)
