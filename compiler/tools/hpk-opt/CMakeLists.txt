add_executable(hpk-opt hpk-opt.cpp)
target_link_libraries(hpk-opt PRIVATE hpk_compiler hpk_mlir_headers hpk_target MLIR LLVM)
target_compile_options(hpk-opt PRIVATE -O0)
set_target_properties(hpk-opt PROPERTIES CXX_VISIBILITY_PRESET default)
