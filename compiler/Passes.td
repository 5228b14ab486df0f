// Every pass, by folder. Each one's source file shows what it does to the IR.

include "mlir/Pass/PassBase.td"

class HpkPass<string flag, string what, list<string> dialects = []>
    : Pass<flag, "::mlir::ModuleOp"> {
  let summary = what;
  let dependentDialects = [
    "::hpk::host::HostDialect", "::hpk::ir::HpkDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"] # dialects;
}

// dense/

def HoistReductions : HpkPass<"hpk-hoist-reductions",
  "Compute a reduction once if all points share it">;
def WidenAdditions : HpkPass<"hpk-widen-additions", "Keep the total of a long `+=` of f32 in f64">;
def ExposeReductions : HpkPass<"hpk-expose-reductions", "Find the sums in `+=`"> {
  let options = [Option<"cuts", "cuts", "bool", "false",
                        "Leave a `+=` down a grid's first axis, along which it can then be cut">];
}
def GroupSerialWork : HpkPass<"hpk-group-serial-work",
  "Gather sequential work on arrays into one-thread kernels">;
def ParallelizeReductions : HpkPass<"hpk-parallelize-reductions",
  "Turn reductions that read arrays into parallel statements">;
def LowerInnerLoops : HpkPass<"hpk-lower-inner-loops",
  "Unroll reductions and nested foralls, or make them loops"> {
  let options = [Option<"contractions", "contractions", "bool", "false",
                        "Also the sums of contractions, which no back end has taken">];
}
def CheckBounds : HpkPass<"hpk-check-bounds",
  "Prove accesses inside, or check them before the launch">;
def ResolveHazards : HpkPass<"hpk-resolve-hazards",
  "Add the buffers and atomics that make a forall's iterations independent">;
def DropDeadZeros : HpkPass<"hpk-drop-dead-zeros", "Do not zero an array that is then overwritten">;
def ExpandAccesses : HpkPass<"hpk-expand-accesses",
  "Spell out boundary rules, checks and addresses"> {
  let options = [Option<"pads", "pad", "bool", "false", "Pad the arrays that no caller sees">];
}

def FuseMultiplyAdds : HpkPass<"hpk-fuse-multiply-adds",
  "Decide once which products and sums round together", ["::mlir::math::MathDialect",
                                                         "::mlir::vector::VectorDialect"]>;

// stencil/

def FuseProducers : HpkPass<"hpk-fuse-producers",
  "Compute a temporary array's cells where they are read">;
def ShareReads : HpkPass<"hpk-share-reads", "Read each cell once in a forall">;
def FuseSiblings : HpkPass<"hpk-fuse-siblings", "Join neighbouring statements over one box">;
def FuseSweeps : HpkPass<"hpk-fuse-sweeps", "Make a loop over levels one launch over columns"> {
  let options = [Option<"preferLevels", "prefer-levels", "bool", "false",
                        "Leave a sweep whose levels are contiguous, as a CPU likes them">];
}

// conv/

defvar convOption = Option<"conv", "conv", "std::string", "\"auto\"",
                           "auto, or the algorithm to use wherever it applies">;
defvar gpuTarget = Option<"target", "target", "std::string", "",
                          "The GPU, as `findTarget` takes it">;
defvar cpuCore = [
  Option<"vectorBits", "vector-bits", "int", "256", "The width of a vector register">,
  Option<"vectorRegisters", "vector-registers", "int", "16", "How many there are">,
  Option<"l1Bytes", "l1-bytes", "int64_t", "32768", "The first-level data cache of one core">,
  Option<"l2Bytes", "l2-bytes", "int64_t", "524288", "The second-level cache of one core">];

def RecognizeContractions : HpkPass<"hpk-recognize-contractions",
  "Bring convolutions and matrix products to one form", ["::mlir::math::MathDialect"]> {
  let options = [convOption];
}
def ChooseAlgorithms : HpkPass<"hpk-choose-algorithms",
  "Pick Winograd, implicit GEMM or a direct sum; for the CPU if there is no target"> {
  let options = [convOption, gpuTarget] # cpuCore;
}

// pieces/

def CutGrid : HpkPass<"hpk-cut-grid",
  "Run statements on windows of the grid, for slabs that stream and for the parts of ranks"> {
  let options = [Option<"axes", "axes", "int", "1", "The most axes to cut">];
}

// codec/

def ExpandCodecs : HpkPass<"hpk-expand-codecs",
  "Build the kernels that compress planes; for the CPU if there is no target",
  ["::hpk::wave::WaveDialect", "::mlir::LLVM::LLVMDialect", "::mlir::gpu::GPUDialect",
   "::mlir::math::MathDialect", "::mlir::vector::VectorDialect"]> {
  let options = [gpuTarget] # cpuCore;
}

// matrix/

defvar matrixDialects = ["::hpk::wave::WaveDialect", "::mlir::gpu::GPUDialect",
                         "::mlir::math::MathDialect", "::mlir::vector::VectorDialect"];

def FuseWinograd : HpkPass<"hpk-fuse-winograd",
  "Run a convolution's transforms and products in one kernel", matrixDialects> {
  let options = [gpuTarget];
}
def TileForMatrixCores : HpkPass<"hpk-tile-for-matrix-cores",
  "Cut a contraction into tiles for workgroups, waves and matrix instructions", matrixDialects> {
  let options = [gpuTarget];
}

// blocked/

def BlockContractions : HpkPass<"hpk-block-contractions",
  "Cut a contraction into blocks for a core's caches and registers",
  ["::mlir::LLVM::LLVMDialect", "::mlir::gpu::GPUDialect", "::mlir::math::MathDialect",
   "::mlir::vector::VectorDialect"]> {
  let options = cpuCore;
}

// sparse/

def FuseResiduals : HpkPass<"hpk-fuse-residuals",
  "Let `grow` and `norm` take a residual straight from its product">;
def LowerSparse : HpkPass<"hpk-lower-sparse",
  "Turn matrices into arrays, and their ops into kernels over rows; for the CPU if there is no target",
  ["::hpk::wave::WaveDialect", "::mlir::gpu::GPUDialect", "::mlir::math::MathDialect",
   "::mlir::vector::VectorDialect"]> {
  let options = [
    gpuTarget,
    Option<"teams", "teams", "bool", "true", "Give a row of a GPU more lanes than one">,
    Option<"tieBuckets", "tie-buckets", "bool", "true",
           "Count the values that equal a splitter apart from the start">];
}

// explain/

def CountWork : HpkPass<"hpk-count-work", "Note each statement's kind, and the cost of a cell">;

// gpu/

defvar anyGpu = Option<"target", "target", "std::string", "\"gfx942\"",
                       "The GPU, as `findTarget` takes it">;

def OverlapTimeTiles : HpkPass<"hpk-overlap-time-tiles",
  "Run several steps of a time loop in one kernel", ["::mlir::gpu::GPUDialect"]> {
  let options = [anyGpu];
}
def SelectWorkgroups : HpkPass<"hpk-select-workgroups",
  "Rank the workgroups and per-thread tiles of each forall by a model of the GPU"> {
  let options = [anyGpu];
}
def MapToWorkgroups : HpkPass<"hpk-map-to-workgroups", "Give the points of a forall to threads",
                                  ["::hpk::wave::WaveDialect", "::mlir::gpu::GPUDialect"]> {
  let options = [anyGpu];
}

def NarrowOffsets : HpkPass<"hpk-narrow-offsets", "Address small arrays with 32 bits">;

// cpu/

def TileTime : HpkPass<"hpk-tile-time", "Take several time steps on a block while it is in the cache",
                       ["::mlir::gpu::GPUDialect"]> {
  let options = [Option<"cacheBytes", "cache-bytes", "int64_t", "524288", "The cache of one core">,
                 Option<"vectorBits", "vector-bits", "int", "256", "The width of a vector">];
}
def MapToTiles : HpkPass<"hpk-map-to-tiles", "Cut a forall into tiles that fit the cache",
                             ["::mlir::gpu::GPUDialect"]> {
  let options = [
    Option<"vectorBits", "vector-bits", "int", "256", "The width of a vector register">,
    Option<"cacheBytes", "cache-bytes", "int64_t", "524288", "The cache of one core">];
}
def ExpandArithmetic : HpkPass<"hpk-expand-arithmetic",
  "Rewrite hpk's own arithmetic in upstream ops", ["::mlir::math::MathDialect"]>;
def Vectorize : HpkPass<"hpk-vectorize", "Run the iterations of a row in vector lanes",
                            ["::mlir::vector::VectorDialect"]>;
def StreamStores : HpkPass<"hpk-stream-stores", "Write large outputs past the caches"> {
  let options = [Option<"cacheBytes", "cache-bytes", "int64_t", "524288", "The cache of one core">];
}

// host/

def ScheduleHost : HpkPass<"hpk-schedule-host", "Outline kernels, and put all else on a queue">;
def KeepScalarsOnDevice : HpkPass<"hpk-keep-scalars-on-device",
  "Let kernels read the totals of earlier ones, without a wait for the host">;
def LowerToRuntime : HpkPass<"host-lower-to-runtime", "Turn the schedule into runtime calls">;

// hip/

def PrepareForPrinting : HpkPass<"hpk-prepare-for-printing",
  "Reduce the IR to what the HIP printer can spell">;
def EmbedKernels : HpkPass<"hpk-embed-kernels", "Replace the kernels by their HIP source">;

// machine/

def LowerLaunches : HpkPass<"host-lower-launches",
  "Pass kernel arguments as the runtime does", ["::mlir::LLVM::LLVMDialect"]>;
def ConvertToLLVM : HpkPass<"host-convert-to-llvm", "Leave only the LLVM dialect",
                                ["::mlir::LLVM::LLVMDialect"]>;
