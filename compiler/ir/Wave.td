// The wave dialect: what the lanes of a wave do together.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Wave_Dialect : Dialect {
  let name = "wave";
  let cppNamespace = "::hpk::wave";
  let summary = "Operations across lanes";
  let description = [{
    A shuffle is not pure: every lane of a group must reach it, so no pass may sink it under a
    condition or drop it. That is why `gpu.shuffle` does not serve.
  }];
}

def Wave_ShuffleXorOp : Op<Wave_Dialect, "shuffle_xor", [SameOperandsAndResultType]> {
  let summary = "The value of lane `own ^ mask`, within aligned groups of `width` lanes";
  let description = [{
    Exchange with the neighbour: `%other = wave.shuffle_xor %own mask 1 width 32 : f32`
  }];
  let arguments = (ins AnyTypeOf<[I32, Index, F32, F64]>:$value, I32Attr:$mask, I32Attr:$width);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value `mask` $mask `width` $width attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Wave_Cells : MemRefRankOf<[AnyType], [1]>;

def Wave_AlignedOp : Op<Wave_Dialect, "aligned", [Pure]> {
  let summary = "Whether a cell's address is a multiple of the size of `length` cells";
  let arguments = (ins Wave_Cells:$cells, Index:$first, I64Attr:$length);
  let results = (outs I1:$result);
  let assemblyFormat = "$cells `[` $first `]` `for` $length attr-dict `:` type($cells)";
}

class Wave_RunOp<string mnemonic> : Op<Wave_Dialect, mnemonic, [AllElementTypesMatch<["cells", "run"]>]> {
  let description = "One access for the whole of `run`. The first cell must be aligned for it.";
  let arguments = (ins Wave_Cells:$cells, Index:$first, Wave_Cells:$run);
  let assemblyFormat = "$cells `[` $first `]` `,` $run attr-dict `:` type($cells) `,` type($run)";
}

def Wave_LoadRunOp : Wave_RunOp<"load_run"> {
  let summary = "Copies neighbouring cells to a lane's registers";
}

def Wave_StoreRunOp : Wave_RunOp<"store_run"> {
  let summary = "Copies a lane's registers to neighbouring cells";
}
