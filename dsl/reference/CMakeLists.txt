add_library(hpk_reference STATIC Expressions.cpp Reference.cpp Storage.cpp Value.cpp)
target_link_libraries(hpk_reference PUBLIC hpk_dsl)
