stele_layer(bigtablefilter stele_service stele_sieve PkgConfig::re2)
