stele_layer(bulk stele_records stele_client stele_cellfile stele_tablet)
# These do nothing for each record, so more optimisation would only lengthen the build.
set_source_files_properties(commit.cc load.cc tablet_plan.cc target.cc upload.cc
                            PROPERTIES COMPILE_OPTIONS -Og)
