	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
product:                                ; @product
; %bb.0:
	global_load_dword v1, v[2:3], off
	s_branch .LBB0_2
.LBB0_1:                                ;   in Loop: Header=BB0_2 Depth=1
	v_mfma_f32_16x16x16f16 a[0:3], v[4:5], v[6:7], a[0:3]
	v_mfma_f32_16x16x4f32 a[0:3], v4, v6, a[0:3]
	s_cbranch_scc1 .LBB0_3
.LBB0_2:                                ; =>This Inner Loop Header: Depth=1
	s_waitcnt vmcnt(0)
	ds_write_b32 v0, v1
	global_load_dword v4, v[2:3], off
	global_load_dword v1, v[2:3], off offset:4
	v_mul_lo_u32 v8, v8, v9
	v_add_u32_e32 v2, 8, v2
	; sched_barrier mask(0x00000000)
	s_waitcnt vmcnt(1)
	s_branch .LBB0_1
.LBB0_3:
	s_endpgm
	.amdhsa_kernel product
.Lfunc_end0:
; TotalNumVgprs: 24
; ScratchSize: 8
; LDSByteSize: 1024 bytes/workgroup (compile time only)
; Occupancy: 4
