stele_layer(hbasemodel stele_service stele_hbasefilter OpenSSL::Crypto)
