stele_layer(bulkjob stele_bulk stele_rpc)
# These do nothing for each record, so more optimisation would only lengthen the build.
set_source_files_properties(driver.cc file_parts.cc frames.cc lead.cc partitions.cc tasks.cc
                            PROPERTIES COMPILE_OPTIONS -Og)
