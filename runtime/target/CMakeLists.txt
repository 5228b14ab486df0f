find_package(nlohmann_json REQUIRED)

add_library(hpk_target STATIC BuiltInTargets.cpp Target.cpp TargetFile.cpp)
target_link_libraries(hpk_target PRIVATE hpk_support nlohmann_json::nlohmann_json)
