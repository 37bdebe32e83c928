"""Made-up results in the forms that other GEMM tools print. All have M = 8, N = 1000 and K = 500."""

HIPBLASLT_HEADER = (
    "transA,transB,grouped_gemm,batch_count,m,n,k,alpha,lda,beta,ldb,ldc,a_type,b_type,c_type,d_type,compute_type,"
    "activation_type,bias_vector,hipblaslt-Gflops,hipblaslt-GB/s,us"
)
BANNER = "Query device success: there are 1 devices\nDevice ID 0 : AMD Instinct MI300X gfx942:sramecc+:xnack-\n"


def hipblaslt(us=2, rank="[0]:", index=7, extra="none,0"):
    values = (
        f"T,N,0,1,1000,8,500,1,500,0,500,1000,f16_r,f16_r,f16_r,f16_r,f32_r,{extra},{8000 / us:g},{953.674 / us:g},{us}"
    )
    name = f"Cijk_Alik_Bljk_HHS_BH_MT128x16x64_SK{index}"
    return f"{rank}{HIPBLASLT_HEADER}\n    {values}\n    --Solution index: {index}\n    --Solution name:  {name}\n"


ROCBLAS = (
    "function,a_type,transA,transB,M,N,K,alpha,lda,beta,ldb,ldc,rocblas-Gflops,us,CPU-Gflops,us\n"
    "rocblas_gemm_ex,f16_r,T,N,1000,8,500,1,500,0,500,1000, 2000, 4, 1, 8000\n"
)
TENSORS = (
    "a_m_k: dim 2, lengths {8, 500}, strides {500, 1}\n"
    "b_k_n: dim 2, lengths {500, 1000}, strides {1, 500}\n"
    "c_m_n: dim 2, lengths {8, 1000}, strides {1000, 1}\n"
)
BEST = "Best Perf for datatype = f16 ALayout =  RowMajor BLayout =  ColumnMajor M = 8 N = 1000 K = 500 StrideA = 500"
CK_PROFILER = (
    f"{TENSORS}Perf:      0.008 ms, 1 TFlops, 128 GB/s, DeviceGemm<256, 128>, KBatch 2\n"
    "DeviceGemm<64, 32> does not support this problem\n"
    "Perf:      0.005 ms, 1.6 TFlops, 204.8 GB/s, DeviceGemm<64, 16> BlkTile: 16x128x64, KBatch 1\n"
    f"{BEST} KBatch = 1 : 0.005 ms, 1.6 TFlops, 204.8 GB/s, DeviceGemm<64, 16> BlkTile: 16x128x64\n"
)
CK_EXAMPLE = (
    "Launching kernel with args: gemm_fp16_pipeline_AgBgCrCompV3\n"
    "Run Gemm kernel with M=8 N=1000 K=500 StrideA=500 A_Layout=RowMajor B_Layout =ColumnMajor C_Layout=RowMajor "
    "A_Type=fp16 B_Type=fp16 C_Type=fp16 StructuredSparsity=off : 0.016 ms, 0.5 TFlops, 64 GB/s, \n"
)
CUTLASS = (
    "Problem,Provider,OperationKind,Operation,Disposition,Status,m,n,k,A,B,C,beta,split_k_slices,batch_count,"
    "cta_m,cta_n,cta_k,Runtime,GB/s,GFLOPs\n"
    "1,CUTLASS,gemm,h1688gemm_tn,passed,success,1000,8,500,f16:row,f16:column,f16:column,0,1,1,"
    "128,16,64,0.01,95.3674,801.6\n"
    "1,CUTLASS,gemm,h884gemm_tn,failed,success,1000,8,500,f16:row,f16:column,f16:column,0,1,1,128,16,32,0,,\n"
)
CUTLASS_BLOCK = (
    "        Provider: CUTLASS\n   OperationKind: gemm\n       Operation: h1688gemm_tn\n\n"
    "     Disposition: Not verified\n"
    "       Arguments: --m=1000 --n=8 --k=500 --A=f16:row --B=f16:column --C=f16:column  \\\n"
    "                  --split_k_slices=1 --batch_count=1 --cta_m=128 --cta_n=16 --cta_k=64\n\n"
    "         Runtime: 0.01  ms\n          Memory: 95.3674 GiB/s\n\n            Math: 801.6 GFLOP/s\n\n"
)
TUNABLEOP = (
    "Validator,PT_VERSION,2.9.1\nValidator,GCN_ARCH_NAME,gfx942:sramecc+:xnack-\n"
    "GemmTunableOp_Half_TN,tn_1000_8_500_ld_500_500_1000,Gemm_Rocblas_-17,0.0025\n"
)
TENSILE = (
    "GFlops, SizeI, SizeJ, SizeK, SizeL, LDD, LDC, LDA, LDB, TotalFlops, WinnerGFlops, "
    "Cijk_Alik_Bljk_HBH_MT128x16x64_A, Cijk_Alik_Bljk_HBH_MT64x64x8_B, Cijk_Alik_Bljk_HBH_MT64x64x8_C\n"
    "0, 1000, 8, 1, 500, 1000, 1000, 500, 500, 8000000, 400, 400, 0, -1\n"
)
PLAIN = "kernel,m,n,k,dtype,layout,time_us,tile_m,tile_n,tile_k,num_warps\nmine,8,1000,500,float16,rcr,40,16,128,64,4\n"
AITER_BATCHED = (
    "cu_num,B,M,N,K,kernelId,splitK,us,kernelName,tflops,bw\n"
    "80,16,8,1000,500,1,0,32.0,a8w8_batched_rowwise_64x16,4.0,260.0\n"
    "80,4,8,1000,500,2,0,16.0,a8w8_batched_rowwise_64x32,2.0,130.0\n"
)
SPECIMENS = {
    "hipblaslt.txt": BANNER + hipblaslt(),
    "rocblas.csv": ROCBLAS,
    "ckprofiler.txt": CK_PROFILER + CK_EXAMPLE,
    "cutlass.csv": CUTLASS,
    "cutlass.txt": CUTLASS_BLOCK,
    "tunableop.csv": TUNABLEOP,
    "tensile.csv": TENSILE,
    "plain.csv": PLAIN,
    "batched.csv": AITER_BATCHED,
}
