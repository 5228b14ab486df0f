// A product must name an instruction, and have its registers.
// RUN: hpk-opt %s --split-input-file --verify-diagnostics
func.func @unknown(%a: vector<4xf32>) {
  // expected-error @+1 {{names `mfma_4x4`, which no chip has}}
  wave.multiply "mfma_4x4" %a, %a, %a : vector<4xf32>, vector<4xf32>, vector<4xf32>
  return
}

// -----

func.func @too_long(%a: vector<4xf32>) {
  // expected-error @+1 {{but its instruction takes 'vector<1xf32>', 'vector<1xf32>', 'vector<4xf32>'}}
  wave.multiply "mfma_16x16x4_f32" %a, %a, %a : vector<4xf32>, vector<4xf32>, vector<4xf32>
  return
}
