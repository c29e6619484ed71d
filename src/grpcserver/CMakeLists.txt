stele_layer(grpcserver stele_net stele_service protobuf::libprotobuf-lite)

target_link_libraries(stele_grpcserver PRIVATE PkgConfig::nghttp2 ZLIB::ZLIB)
set_source_files_properties(health.cc server.cc ${PROJECT_BINARY_DIR}/generated/grpcserver/health.pb.cc
                            PROPERTIES COMPILE_OPTIONS -Og)
