find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "hpkc needs MLIR 22, but ${MLIR_DIR} has ${LLVM_PACKAGE_VERSION}")
endif()
set(HPK_LLVM_TOOLS ${LLVM_TOOLS_BINARY_DIR} PARENT_SCOPE)

set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_dir})
macro(hpk_tablegen source output)
  add_custom_command(
    OUTPUT ${generated_dir}/${output}
    COMMAND mlir-tblgen ${ARGN} "-I$<JOIN:${MLIR_INCLUDE_DIRS},;-I>" --write-if-changed
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${generated_dir}/${output}
    DEPENDS ${source}
    COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND generated ${generated_dir}/${output})
endmacro()
macro(hpk_tablegen_pair source stem generator)
  hpk_tablegen(${source} ${stem}.h.inc -gen-${generator}-decls)
  hpk_tablegen(${source} ${stem}.cpp.inc -gen-${generator}-defs)
endmacro()

foreach(dialect Hpk Host Wave)
  hpk_tablegen_pair(ir/${dialect}.td ${dialect}Dialect dialect)
  hpk_tablegen_pair(ir/${dialect}.td ${dialect}Ops op)
endforeach()
foreach(part "h;decls" "cpp;defs")
  list(POP_FRONT part extension)
  hpk_tablegen(ir/Sparse.td SparseOps.${extension}.inc -gen-op-${part} -op-include-regex=hpk.csr
               -I${CMAKE_CURRENT_SOURCE_DIR}/ir)
  hpk_tablegen(ir/Pieces.td PiecesOps.${extension}.inc -gen-op-${part} -op-include-regex=hpk.codec
               -I${CMAKE_CURRENT_SOURCE_DIR}/ir)
endforeach()
hpk_tablegen_pair(ir/Hpk.td HpkEnums enum)
hpk_tablegen_pair(ir/Hpk.td HpkTypes typedef)
hpk_tablegen_pair(ir/Host.td HostTypes typedef)
hpk_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Hpk)

# The models need no MLIR, and run hundreds of times for each kernel.
add_library(hpk_model STATIC
  model/Demand.cpp model/Forecast.cpp model/Occupancy.cpp model/Shape.cpp model/ShortList.cpp
  model/TeamForecast.cpp model/Workload.cpp)

add_library(hpk_compiler STATIC
  ${generated}
  analysis/Access.cpp
  analysis/Contents.cpp
  analysis/Facts.cpp
  analysis/Linear.cpp
  analysis/LoopBody.cpp
  analysis/Reach.cpp
  analysis/Slice.cpp
  analysis/Uses.cpp
  analysis/Variation.cpp
  blocked/BlockContractions.cpp
  blocked/Blocks.cpp
  blocked/Carries.cpp
  blocked/Direct.cpp
  blocked/Estimate.cpp
  blocked/Gemm.cpp
  blocked/LeftSide.cpp
  blocked/Lowering.cpp
  blocked/Panels.cpp
  blocked/ReadBox.cpp
  blocked/RegisterTiles.cpp
  blocked/ShortSums.cpp
  blocked/Stretches.cpp
  blocked/Strip.cpp
  blocked/Winograd.cpp
  c/CInterface.cpp
  c/Fortran.cpp
  c/Names.cpp
  c/Text.cpp
  codec/Brick.cpp
  codec/Decoder.cpp
  codec/Encoder.cpp
  codec/ExpandCodecs.cpp
  codec/FixedPoint.cpp
  codec/Kernels.cpp
  codec/Lanes.cpp
  codec/Stream.cpp
  codec/Tier.cpp
  codec/Transform.cpp
  Compile.cpp
  conv/Affine.cpp
  conv/Bounds.cpp
  conv/ChoiceNotes.cpp
  conv/ChooseAlgorithms.cpp
  conv/CommonCase.cpp
  conv/Contraction.cpp
  conv/Cost.cpp
  conv/Epilogue.cpp
  conv/Factors.cpp
  conv/Finite.cpp
  conv/Grid.cpp
  conv/Guards.cpp
  conv/NearMiss.cpp
  conv/Normalize.cpp
  conv/PreparedFilter.cpp
  conv/RecognizeContractions.cpp
  conv/Respell.cpp
  conv/Reuse.cpp
  conv/Scatter.cpp
  conv/Slabs.cpp
  conv/StoredFactor.cpp
  conv/SumsAhead.cpp
  conv/Term.cpp
  conv/Transform.cpp
  conv/WinogradError.cpp
  conv/WinogradTransform.cpp
  conv/Workspace.cpp
  cpu/Chains.cpp
  cpu/ExpandArithmetic.cpp
  cpu/Interior.cpp
  cpu/MapToTiles.cpp
  cpu/PaddedCopies.cpp
  cpu/RowGroup.cpp
  cpu/RowLoops.cpp
  cpu/StreamStores.cpp
  cpu/TileTime.cpp
  cpu/TimeLoop.cpp
  cpu/TimeTiles.cpp
  cpu/Vectorize.cpp
  cpu/Wavefront.cpp
  dense/CheckBounds.cpp
  dense/DropDeadZeros.cpp
  dense/ExpandAccesses.cpp
  dense/ExposeReductions.cpp
  dense/FuseMultiplyAdds.cpp
  dense/GroupSerialWork.cpp
  dense/HoistReductions.cpp
  dense/LowerInnerLoops.cpp
  dense/Mapping.cpp
  dense/Padding.cpp
  dense/ParallelizeReductions.cpp
  dense/Products.cpp
  dense/ResolveHazards.cpp
  dense/WidenAdditions.cpp
  explain/Collisions.cpp
  explain/CountWork.cpp
  explain/Kernels.cpp
  explain/Resources.cpp
  explain/Spills.cpp
  explain/Streams.cpp
  gpu/Classify.cpp
  gpu/Components.cpp
  gpu/Footprint.cpp
  gpu/Grid.cpp
  gpu/HeldPoints.cpp
  gpu/HeldStencils.cpp
  gpu/HeldTile.cpp
  gpu/MapToWorkgroups.cpp
  gpu/NarrowOffsets.cpp
  gpu/OverlapTimeTiles.cpp
  gpu/Plan.cpp
  gpu/Profile.cpp
  gpu/Ragged.cpp
  gpu/Registers.cpp
  gpu/Reuse.cpp
  gpu/Runs.cpp
  gpu/Selection.cpp
  gpu/SelectWorkgroups.cpp
  gpu/SideBySide.cpp
  gpu/Step.cpp
  gpu/Teams.cpp
  gpu/Tile.cpp
  gpu/TileStage.cpp
  gpu/TileThreads.cpp
  gpu/TileWindow.cpp
  gpu/TimeTile.cpp
  gpu/TimeTileCost.cpp
  gpu/Uniform.cpp
  gpu/Workgroup.cpp
  hip/DeviceCode.cpp
  hip/EmbedKernels.cpp
  hip/Expression.cpp
  hip/Needs.cpp
  hip/PrepareForPrinting.cpp
  hip/Printer.cpp
  hip/VectorExpressions.cpp
  host/Faults.cpp
  host/KeepScalarsOnDevice.cpp
  host/LowerToRuntime.cpp
  host/Outline.cpp
  host/ScheduleHost.cpp
  import/Expressions.cpp
  import/Import.cpp
  import/Matrices.cpp
  ir/Algorithm.cpp
  ir/Annotations.cpp
  ir/Builder.cpp
  ir/Host.cpp
  ir/Hpk.cpp
  ir/Pieces.cpp
  ir/Sparse.cpp
  ir/Wave.cpp
  machine/ConvertToLLVM.cpp
  machine/Flags.cpp
  machine/Link.cpp
  machine/LowerLaunches.cpp
  machine/MachineCode.cpp
  machine/Processor.cpp
  matrix/Banks.cpp
  matrix/Estimate.cpp
  matrix/Factor.cpp
  matrix/Fetcher.cpp
  matrix/Fragments.cpp
  matrix/FuseWinograd.cpp
  matrix/Gain.cpp
  matrix/GemmPlan.cpp
  matrix/Jobs.cpp
  matrix/Machine.cpp
  matrix/MatrixUnit.cpp
  matrix/Odometer.cpp
  matrix/OwnRange.cpp
  matrix/PackedFilter.cpp
  matrix/Patch.cpp
  matrix/Room.cpp
  matrix/TileForMatrixCores.cpp
  matrix/WinogradFilter.cpp
  matrix/WinogradOutput.cpp
  matrix/WinogradPlan.cpp
  pieces/Checks.cpp
  pieces/CutGrid.cpp
  pieces/Effects.cpp
  pieces/FarReads.cpp
  pieces/Grid.cpp
  pieces/Halos.cpp
  pieces/Localize.cpp
  pieces/Placement.cpp
  pieces/Slices.cpp
  pieces/Spread.cpp
  pieces/Sweeps.cpp
  pieces/Tasks.cpp
  pieces/Visit.cpp
  Pipeline.cpp
  select/Choices.cpp
  sparse/Arguments.cpp
  sparse/CursorMerge.cpp
  sparse/Dot.cpp
  sparse/FuseResiduals.cpp
  sparse/Grow.cpp
  sparse/Hoist.cpp
  sparse/Largest.cpp
  sparse/LowerSparse.cpp
  sparse/Matrix.cpp
  sparse/Merge.cpp
  sparse/Multiplier.cpp
  sparse/Norm.cpp
  sparse/Parts.cpp
  sparse/Rows.cpp
  sparse/RowValues.cpp
  sparse/Scan.cpp
  sparse/ScatteredMerge.cpp
  sparse/Select.cpp
  sparse/SolveInThreads.cpp
  sparse/SolveInWaves.cpp
  sparse/Solver.cpp
  sparse/Split.cpp
  sparse/Sums.cpp
  sparse/Sweep.cpp
  sparse/Team.cpp
  sparse/Transpose.cpp
  sparse/Triangle.cpp
  sparse/Values.cpp
  stencil/FuseProducers.cpp
  stencil/FuseSiblings.cpp
  stencil/FuseSweeps.cpp
  stencil/ShareReads.cpp
  Variants.cpp)
# A target that sets HPK_OWN_LLVM gets a copy of LLVM and MLIR, in place of the shared libraries.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
add_library(hpk_llvm_archives INTERFACE)
target_link_libraries(hpk_llvm_archives INTERFACE
  -Wl,--start-group ${archives} -Wl,--end-group ZLIB::ZLIB zstd::libzstd_shared)
target_link_libraries(hpk_compiler PRIVATE
  $<IF:$<BOOL:$<TARGET_PROPERTY:HPK_OWN_LLVM>>,hpk_llvm_archives,MLIR$<SEMICOLON>LLVM>)
target_link_libraries(hpk_compiler PRIVATE hpk_dsl hpk_gpu hpk_model hpk_runtime hpk_support hpk_target)

# What hpk-opt shares with the library, and hpkc does not need.
add_library(hpk_mlir_headers INTERFACE)
target_include_directories(hpk_mlir_headers SYSTEM INTERFACE
                           ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${generated_dir})
target_link_libraries(hpk_compiler PRIVATE hpk_mlir_headers)
# MLIR tells types apart by the addresses of template statics, which must be shared with libMLIR.
set_target_properties(hpk_compiler PROPERTIES CXX_VISIBILITY_PRESET default)

# MLIR's headers take longer to parse than any file here.
target_precompile_headers(hpk_compiler PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/IR/IRMapping.h>
  <mlir/IR/Matchers.h>
  <mlir/Pass/Pass.h>
  <llvm/ADT/TypeSwitch.h>)
target_compile_options(hpk_compiler PRIVATE -O1
                       "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

add_subdirectory(prepare)
add_subdirectory(tools/hpk-opt)
add_subdirectory(tools/hpkc)
