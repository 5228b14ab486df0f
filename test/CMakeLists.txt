find_package(GTest REQUIRED)

# hpk_add_unit_test(NAME SOURCES a.cpp ... LIBRARIES lib ...): one GoogleTest program.
function(hpk_add_unit_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT HPK_CACHE_DIR=${PROJECT_BINARY_DIR}/test/cache)
endfunction()

add_subdirectory(dsl)
add_subdirectory(reference)
add_subdirectory(runtime)
add_subdirectory(sim)
add_subdirectory(run)
