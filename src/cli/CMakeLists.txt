find_package(CLI11 REQUIRED)
pkg_check_modules(edit REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(stele ${sources})
stele_batch(stele)
set_target_properties(stele PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(stele PRIVATE ${STELE_WARNINGS})

# The allocator comes first, and is kept though nothing names it, so that it replaces malloc.
# Sanitizers bring their own.
if(NOT STELE_SANITIZE)
  find_library(MIMALLOC mimalloc REQUIRED)
  target_link_libraries(stele PRIVATE -Wl,--push-state,--no-as-needed ${MIMALLOC} -Wl,--pop-state)
  set_source_files_properties(allocator.cc PROPERTIES COMPILE_DEFINITIONS STELE_MIMALLOC)
endif()
target_link_libraries(stele PRIVATE stele_importer stele_hql stele_client stele_cluster stele_etcd stele_hbase
                                    stele_hbasethrift stele_bigtable stele_bulkjob stele_mysqlsource stele_exporter stele_console
                                    stele_replica CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::edit
                                    stele_http stele_backup stele_workload PkgConfig::toml)
# CLI11 and toml++ take the optimiser a minute, and run once.
set_source_files_properties(main.cc config_file.cc bench.cc bench_options.cc PROPERTIES COMPILE_OPTIONS -Og)
