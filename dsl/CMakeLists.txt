find_package(Boost 1.74 REQUIRED CONFIG)

add_library(hpk_dsl STATIC
  Diagnostics.cpp
  Frontend.cpp
  Source.cpp
  check/Advice.cpp
  check/Arrays.cpp
  check/Assignments.cpp
  check/Build.cpp
  check/Calls.cpp
  check/Checker.cpp
  check/Constants.cpp
  check/Defines.cpp
  check/Directives.cpp
  check/Expressions.cpp
  check/Faults.cpp
  check/Fold.cpp
  check/ForeignNames.cpp
  check/Functions.cpp
  check/Generics.cpp
  check/Modules.cpp
  check/Names.cpp
  check/Parameters.cpp
  check/StaleReads.cpp
  check/Statements.cpp
  check/Symbolic.cpp
  check/Types.cpp
  check/Value.cpp
  check/Walk.cpp
  check/Witness.cpp
  syntax/Formatter.cpp
  syntax/Grammar.cpp
  syntax/Layout.cpp
  syntax/Lexer.cpp
  syntax/Recovery.cpp
  syntax/TokenWriter.cpp)
target_link_libraries(hpk_dsl PRIVATE Boost::headers)

add_subdirectory(reference)
