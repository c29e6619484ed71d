file(GLOB sources CONFIGURE_DEPENDS client/*.cc)
add_executable(chaos_client ${sources})
target_compile_options(chaos_client PRIVATE ${STELE_WARNINGS} -Og)
target_link_libraries(chaos_client PRIVATE stele::stele fmt::fmt)

add_executable(chaos_teller teller.cc)
target_compile_options(chaos_teller PRIVATE ${STELE_WARNINGS} -Og)
target_link_libraries(chaos_teller PRIVATE isolation_workloads)
