// The wave dialect: what the lanes of a wave do together.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Wave_Dialect : Dialect {
  let name = "wave";
  let cppNamespace = "::hpk::wave";
  let summary = "Operations across lanes";
  let description = [{
    No op here is pure: every lane of a group must reach it, so no pass may sink it under a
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
