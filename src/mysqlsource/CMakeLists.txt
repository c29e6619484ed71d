stele_layer(mysqlsource stele_records stele_net PkgConfig::mariadb)
