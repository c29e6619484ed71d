stele_layer(exporter stele_records stele_client stele_hql ZLIB::ZLIB PkgConfig::zstd)
set_source_files_properties(destination.cc export.cc file_type.cc PROPERTIES COMPILE_OPTIONS -Og)
