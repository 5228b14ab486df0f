// Each verifier names the values that it found.
// RUN: hpk-opt %s --split-input-file --verify-diagnostics

func.func @f(%n: index) {
  // expected-error @+1 {{has 1 extents for an array of rank 2}}
  %u = hpk.declare [%n] : !hpk.array<f32, 2>
  return
}

// -----

func.func @f(%n: index) {
  %u = hpk.declare [%n, %n] : !hpk.array<f32, 2>
  // expected-error @+1 {{has 1 indices for an array of rank 2}}
  %v = hpk.read "u" %u[%n] [inside] : !hpk.array<f32, 2>
  return
}

// -----

func.func @f(%n: index) {
  %u = hpk.declare [%n] : !hpk.array<f32, 1>
  // expected-error @+1 {{has 0 fills for an array of rank 1}}
  %v = hpk.read "u" %u[%n] [constant] : !hpk.array<f32, 1>
  return
}

// -----

func.func @f(%u: !hpk.array<f32, 1>, %n: index) {
  // expected-error @+1 {{needs an array from hpk.declare, hpk.bind or hpk.table}}
  %v = hpk.read "u" %u[%n] [inside] : !hpk.array<f32, 1>
  return
}

// -----

func.func @f(%n: index, %v: f32) {
  %u = hpk.declare [%n] : !hpk.array<f32, 1>
  // expected-error @+1 {{cannot write under the rule clamp}}
  hpk.write "u" %u[%n] [clamp], %v : !hpk.array<f32, 1>
  return
}

// -----

func.func @f(%n: index, %v: f32) {
  %u = hpk.declare [%n] : !hpk.array<f32, 1>
  // expected-error @+1 {{is atomic but does not add}}
  hpk.write atomic "u" %u[%n] [inside], %v : !hpk.array<f32, 1>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{has values of 'f64' for cells of 'f32'}}
  %t = hpk.table [%n] dense<1.0> : tensor<2xf64> -> !hpk.array<f32, 1>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{has 2 indices for 1 ranges}}
  hpk.forall "f" [%n] to [%n] {
  ^bb0(%i: index, %j: index):
  }
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{must yield a value of 'f32'}}
  %s = hpk.reduce sum [%n] to [%n] -> f32 {
  ^bb0(%i: index):
    hpk.yield %i : index
  }
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{has 3 values, but a report holds 2}}
  hpk.fail "no" (%n, %n, %n)
  return
}

// -----

func.func @f(%v: f32) {
  // expected-error @+1 {{has a width of 24, which is not a power of two}}
  %w = wave.shuffle_xor %v mask 1 width 24 : f32
  return
}

// -----

func.func @f(%v: f32) {
  // expected-error @+1 {{has the mask 32, which leaves its group of 32 lanes}}
  %w = wave.shuffle_xor %v mask 32 width 32 : f32
  return
}

// -----

func.func @f(%call: !host.call, %n: index) {
  // expected-error @+1 {{names @f, which is not a kernel}}
  host.launch %call, @f grid [%n, %n, %n] workgroup [1, 1, 1]
  return
}

// -----

func.func private @k(index) attributes {host.workgroup = array<i64: 1, 1, 1>}
func.func @f(%call: !host.call, %n: index) {
  // expected-error @+1 {{passes 0 arguments to a kernel that takes 1}}
  host.launch %call, @k grid [%n, %n, %n] workgroup [1, 1, 1]
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{has a grid of 1 axes and a workgroup of 3, but needs 3 of each}}
  host.kernel "k" grid [%n] workgroup [1, 1, 1] {
  }
  return
}

// -----

func.func @f(%call: !host.call, %n: index) {
  // expected-error @+1 {{has 1 values of progress, but needs 0 or 2}}
  host.checkpoint %call progress %n
  return
}
