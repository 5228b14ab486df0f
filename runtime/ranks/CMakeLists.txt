# What needs no device is apart, so that tests and models can reach it.
add_library(hpk_decomposition STATIC Decomposition.cpp Merge.cpp Pace.cpp)

target_sources(hpk_runtime PRIVATE
  Buffer.cpp Collectives.cpp Communicator.cpp Embedding.cpp Exchange.cpp Gather.cpp Lockstep.cpp
  Mpi.cpp RanksApi.cpp Settings.cpp ThreadTeam.cpp Tooling.cpp)
target_link_libraries(hpk_runtime PRIVATE hpk_decomposition)

string(MAKE_C_IDENTIFIER hpk_mpi_plugin_${PROJECT_VERSION} plugin)
set_source_files_properties(Mpi.cpp MpiPlugin.cpp DIRECTORY . ../core
  PROPERTIES COMPILE_DEFINITIONS HPK_MPI_PLUGIN="${plugin}")

# Nothing else links MPI, so all else runs without it.
find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  add_library(hpk_mpi MODULE MpiPlugin.cpp)
  target_link_libraries(hpk_mpi PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
  target_compile_definitions(hpk_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_options(hpk_mpi PRIVATE LINKER:-z,defs)
  add_dependencies(hpk_runtime hpk_mpi)
endif()
