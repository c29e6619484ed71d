stele_layer(hbase stele_hbasemodel)
