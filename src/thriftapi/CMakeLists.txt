# Generated code alone. "thriftapi/hbase_types.h" has the structs, and "thriftapi/Hbase.h", which is
# slow to compile, the client and the server.
find_program(THRIFT thrift REQUIRED)
set(out ${PROJECT_BINARY_DIR}/generated/thriftapi)
file(MAKE_DIRECTORY ${out})
add_custom_command(
  OUTPUT ${out}/Hbase.cpp ${out}/Hbase.h ${out}/hbase_types.cpp ${out}/hbase_types.h
  COMMAND ${THRIFT} --gen cpp:no_skeleton,no_default_operators,moveable_types -out ${out}
          ${CMAKE_CURRENT_SOURCE_DIR}/hbase.thrift
  DEPENDS hbase.thrift)
add_library(stele_thriftapi STATIC ${out}/Hbase.cpp ${out}/hbase_types.cpp)
target_include_directories(stele_thriftapi SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(stele_thriftapi PUBLIC PkgConfig::thrift)
# It does little but call the protocol, so more optimisation would only lengthen the build.
target_compile_options(stele_thriftapi PRIVATE -Og -g0)
if(STELE_SANITIZE)
  # Thrift's headers cast any byte from the wire to a TType, and check it afterwards.
  target_compile_options(stele_thriftapi PUBLIC -fno-sanitize=enum)
endif()
