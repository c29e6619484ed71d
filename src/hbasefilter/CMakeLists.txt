stele_layer(hbasefilter stele_sieve)
