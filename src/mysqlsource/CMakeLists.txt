stele_layer(mysqlsource stele_records stele_net CURL::libcurl PkgConfig::mariadb)
# Rows pass only through the other two.
set_source_files_properties(catch_up.cc tables.cc url.cc PROPERTIES COMPILE_OPTIONS -Og)
