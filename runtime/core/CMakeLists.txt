find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(nlohmann_json REQUIRED)

add_library(hpk_runtime SHARED
  Arrays.cpp Call.cpp CallApi.cpp CpuDriver.cpp Device.cpp Embedding.cpp Fault.cpp
  ForeignOpenMp.cpp HostMemory.cpp
  Kept.cpp Matrices.cpp Needs.cpp Pool.cpp RuntimeApi.cpp Slots.cpp SparseApi.cpp Status.cpp
  Threads.cpp Timeline.cpp Tooling.cpp Variants.cpp)
target_link_libraries(hpk_runtime PRIVATE
  $<LINK_LIBRARY:WHOLE_ARCHIVE,hpk_sim> hpk_gpu hpk_support hpk_target
  nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)

set(exports ${CMAKE_CURRENT_BINARY_DIR}/Exports.map)
configure_file(Exports.map ${exports} @ONLY)
# `nodelete`: OpenMP's threads and the threads' last errors outlive a dlclose.
target_link_options(hpk_runtime PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,defs LINKER:-z,nodelete)
set_target_properties(hpk_runtime PROPERTIES SOVERSION 1 LINK_DEPENDS ${exports})
