stele_layer(hbasefilter stele_sieve OpenSSL::Crypto PkgConfig::pcre2)
