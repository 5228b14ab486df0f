find_program(HPK_LIT NAMES lit llvm-lit HINTS ${HPK_LLVM_TOOLS} REQUIRED)
add_test(NAME lit
         COMMAND ${HPK_LIT} --succinct --verbose --no-progress-bar --show-unsupported
                 --param build=${PROJECT_BINARY_DIR} --param llvm=${HPK_LLVM_TOOLS}
                 ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(lit PROPERTIES PROCESSORS 2)
