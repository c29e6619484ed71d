stele_layer(bigtablefilter stele_sieve PkgConfig::re2)
