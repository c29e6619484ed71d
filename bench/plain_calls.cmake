# instructions.py also adds this to the build of another commit, through CMAKE_PROJECT_INCLUDE.
add_executable(plain_calls ${CMAKE_CURRENT_LIST_DIR}/plain_calls.cc)
set_target_properties(plain_calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_link_libraries(plain_calls PRIVATE stele::stele)
