// The host dialect: the schedule of allocations, copies and launches.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Host_Dialect : Dialect {
  let name = "host";
  let cppNamespace = "::hpk::host";
  let summary = "Work that the host puts on a device's queue";
  let description = [{
    A `!host.call` is one run on one queue. As in <hpk/call.h>, its first failure sticks and turns
    later ops into no-ops, so only loops need to ask.
  }];
  let useDefaultTypePrinterParser = 1;
}

class Host_Op<string mnemonic, list<Trait> traits = []> : Op<Host_Dialect, mnemonic, traits>;

// Each of these is a pointer in C.
class Host_Type<string name, string keyword, string what> : TypeDef<Host_Dialect, name> {
  let mnemonic = keyword;
  let summary = what;
}
def Host_Queue : Host_Type<"Queue", "queue", "a queue">;
def Host_Call : Host_Type<"Call", "call", "a call">;
def Host_Buffer : Host_Type<"Buffer", "buffer", "a buffer">;
def Host_Fault : Host_Type<"Fault", "fault", "a fault record">;
def Host_Pointer : Host_Type<"Pointer", "pointer", "a pointer to text, a list or a function">;

// The schedule

def Host_BeginOp : Host_Op<"begin"> {
  let summary = "Starts a call on a queue";
  let arguments = (ins Host_Queue:$queue);
  let results = (outs Host_Call:$call);
  let assemblyFormat = "$queue attr-dict";
}

def Host_EndOp : Host_Op<"end"> {
  let summary = "Waits for a call and gives its status";
  let arguments = (ins Host_Call:$call);
  let results = (outs I32:$status);
  let assemblyFormat = "$call attr-dict";
}

def Host_CheckpointOp : Host_Op<"checkpoint"> {
  let summary = "Leaves the function if the call has failed";
  let description = "In an outermost loop, `progress` is the steps done and their total (or 0).";
  let arguments = (ins Host_Call:$call, Variadic<Index>:$progress);
  let assemblyFormat = "$call (`progress` $progress^)? attr-dict";
  let hasVerifier = 1;
}

def Host_FailOp : Host_Op<"fail"> {
  let summary = "Fails the call and leaves the function";
  let arguments = (ins Host_Call:$call, StrAttr:$message, Index:$first, Index:$second);
  let assemblyFormat = "$call `,` $message `(` $first `,` $second `)` attr-dict";
}

def Host_AllocateOp : Host_Op<"allocate"> {
  let summary = "Allocates a buffer of undefined contents";
  let arguments = (ins Host_Call:$call, StrAttr:$label, I64Attr:$cellBytes,
                       Variadic<Index>:$extents);
  let results = (outs Host_Buffer:$buffer);
  let assemblyFormat = "$call `,` $label ` ` `[` $extents `]` `of` $cellBytes attr-dict";
}

def Host_BorrowOp : Host_Op<"borrow"> {
  let summary = "Wraps the caller's memory in a buffer";
  let arguments = (ins Host_Call:$call, StrAttr:$label, I64Attr:$cellBytes,
                       Variadic<Index>:$extents, AnyMemRef:$first, UnitAttr:$written);
  let results = (outs Host_Buffer:$buffer);
  let assemblyFormat = [{
    $call `,` $label ` ` `[` $extents `]` `of` $cellBytes `at` (`written` $written^)? $first
    attr-dict `:` type($first)
  }];
}

class Host_BufferOp<string mnemonic, string what> : Host_Op<mnemonic> {
  let summary = what;
  let arguments = (ins Host_Call:$call, Host_Buffer:$buffer);
  let assemblyFormat = "$call `,` $buffer attr-dict";
}
def Host_ReleaseOp : Host_BufferOp<"release", "Gives a buffer back, after the work that uses it">;
def Host_ZeroOp : Host_BufferOp<"zero", "Fills a buffer with zeros">;

class Host_PairOp<string mnemonic, string what> : Host_Op<mnemonic> {
  let summary = what;
  let arguments = (ins Host_Call:$call, Host_Buffer:$first, Host_Buffer:$second);
  let assemblyFormat = "$call `,` $first `,` $second attr-dict";
}
def Host_CopyOp : Host_PairOp<"copy", "Copies the second buffer into the first">;
def Host_SwapOp : Host_PairOp<"swap", "Exchanges the memory of two buffers">;

def Host_ReadOp : Host_Op<"read"> {
  let summary = "Waits for the queue and brings one cell to the host";
  let arguments = (ins Host_Call:$call, Host_Buffer:$buffer, Index:$cell);
  let results = (outs AnyType:$value);
  let assemblyFormat = "$call `,` $buffer `[` $cell `]` attr-dict `:` type($value)";
}

def Host_FaultOp : Host_Op<"fault"> {
  let summary = "The record in which kernels report, with the message of each site from 1 on";
  let arguments = (ins Host_Call:$call, StrArrayAttr:$messages);
  let results = (outs Host_Fault:$record);
  let assemblyFormat = "$call `,` $messages attr-dict";
}

// Kernels

def Host_KernelOp : Host_Op<"kernel",
    [NoRegionArguments, NoTerminator, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "A launch with its kernel still in place";
  let description = [{
    The body runs once for each thread of each workgroup, which `gpu.thread_id` and `gpu.block_id`
    name. On the CPU a workgroup is one thread and is called a tile.
  }];
  let arguments = (ins StrAttr:$label, Variadic<Index>:$grid, DenseI64ArrayAttr:$workgroup);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$label `grid` `[` $grid `]` `workgroup` $workgroup $region attr-dict";
  let hasVerifier = 1;
}

def Host_LaunchOp : Host_Op<"launch",
    [AttrSizedOperandSegments, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Queues a kernel, which sees each buffer as a flat memref";
  let arguments = (ins Host_Call:$call, FlatSymbolRefAttr:$kernel, Variadic<Index>:$grid,
                       DenseI64ArrayAttr:$workgroup, Variadic<AnyType>:$arguments);
  let assemblyFormat = [{
    $call `,` $kernel `grid` `[` $grid `]` `workgroup` $workgroup
    (`(` $arguments^ `:` type($arguments) `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

def Host_ReportOp : Host_Op<"report"> {
  let summary = "Tells the host of a fault, from a kernel; the first report wins";
  let arguments = (ins Host_Fault:$record, I32Attr:$site, Index:$first, Index:$second);
  let assemblyFormat = "$record `site` $site `(` $first `,` $second `)` attr-dict";
}

def Host_FaultedOp : Host_Op<"faulted"> {
  let summary = "Whether an earlier kernel has reported a fault that the host has yet to see";
  let arguments = (ins Host_Fault:$record);
  let results = (outs I1:$result);
  let assemblyFormat = "$record attr-dict";
}

// What the schedule is lowered to

def Host_RuntimeOp : Host_Op<"runtime"> {
  let summary = "Calls a function of <hpk/call.h>; a memref is passed as its address";
  let arguments = (ins StrAttr:$callee, Variadic<AnyType>:$arguments);
  let results = (outs Optional<AnyType>:$result);
  let assemblyFormat = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, results)";
}

def Host_TextOp : Host_Op<"text", [Pure]> {
  let summary = "A string constant, which may hold NULs and gets one more at its end";
  let arguments = (ins StrAttr:$text);
  let results = (outs Host_Pointer:$result);
  let assemblyFormat = "$text attr-dict";
}

def Host_ListOp : Host_Op<"list"> {
  let summary = "Integers in consecutive host memory";
  let arguments = (ins Variadic<Index>:$values);
  let results = (outs Host_Pointer:$result);
  let assemblyFormat = "`[` $values `]` attr-dict";
}

def Host_LeaveOp : Host_Op<"leave"> {
  let summary = "Returns from the function at once, from any depth of structured control flow";
  let arguments = (ins Optional<I32>:$status);
  let assemblyFormat = "($status^)? attr-dict";
}
