"""CK Tile output for tests, written from the format's description and independent of the product's code."""

import json

import pyarrow as pa

from hwassets.base.content import Content
from hwassets.base.readers import Notes, read_batches
from hwassets_tests.support.reading import reader_of

STARS = "*" * 34


def kernel(tile=64, dtype="fp16"):
    return f"gemm_universal_{dtype}_rcr_compv3_cshuffle_intrawave_False_False_False_True_{tile}x64x32_4x1x1_16x16x16"


def figures(shape, ms, dtype="fp16"):
    m, n, k = shape
    size = {"fp16": 2, "fp8": 1}[dtype]
    return ms, 2 * m * n * k / 1e9 / ms, ((m * k + n * k) * size + 2 * m * n) / 1e6 / ms


def record(tile=64, shape=(1024, 1024, 1024), ms=0.01, dtype="fp16", printed=None, name=None):
    m, n, k = shape
    latency, tflops, bandwidth = printed or (f"{value:.2f}" for value in figures(shape, ms, dtype))
    return f"""{{
 "name": "{name or kernel(tile, dtype)}",
 "problem": {{
   "split_k":1,
   "m":{m},
   "n":{n},
   "k":{k},
   "stride_a":{k},
   "stride_b":{k},
   "stride_c":{n},
   "dtype_a":"{dtype}",
   "dtype_b":"{dtype}",
   "dtype_acc":"fp32",
   "dtype_c":"fp16",
   "layout_a":"RowMajor",
   "layout_b":"ColumnMajor",
   "layout_c":"RowMajor",
   "structured_sparsity":false
}},
 "perf_result": {{
   "latency(ms)": {latency},
   "tflops(TFlops)": {tflops},
   "bandwidth(GB/s)": {bandwidth}
}}
}}
"""


def header(shape=(1024, 1024, 1024), dtype="fp16"):
    rule = "=" * 40
    return "{0}\nShape 1: M={1} N={2} K={3} dtype={4} layout=rcr\n{0}\n".format(rule, *shape, dtype)


def summary(text, prefix="Current kernel performance is: "):
    return f"{STARS}\nAccording to given metrics: latency\n{prefix}{text}{STARS}\n"


def log(*tiles, **options):
    return "CK Tile Profiling Run\nGPU ID: 0\n" + header() + "".join(record(tile, **options) for tile in tiles)


def rocminfo(arch="gfx942", product="AMD Instinct MI300X", units=304, clock=2100, gpus=1):
    def agent(number, name, marketing, kind, count):
        return f"""*******
Agent {number}
*******
  Name:                    {name}
  Uuid:                    GPU-{number:016x}
  Marketing Name:          {marketing}
  Vendor Name:             AMD
  Device Type:             {kind}
  Cache Info:
    L1:                      32(0x20) KB
    L2:                      4096(0x1000) KB
  Chip ID:                 29857(0x74a1)
  Cacheline Size:          128(0x80)
  Max Clock Freq. (MHz):   {clock}
  Compute Unit:            {count}
  SIMDs per CU:            4
  Shader Engines:          32
  Shader Arrs. per Eng.:   1
  WatchPts on Addr. Ranges:4
  Wavefront Size:          64(0x40)
  Max Waves Per CU:        32(0x20)
  Pool Info:
    Pool 1
      Segment:                 GLOBAL; FLAGS: COARSE GRAINED
      Size:                    201310208(0xbffc000) KB
    Pool 2
      Segment:                 GROUP
      Size:                    64(0x40) KB
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx9-4-generic
"""

    agents = [agent(1, "A CPU", "A CPU", "CPU", 96)]
    agents += [agent(2 + index, arch, product, "GPU", units) for index in range(gpus)]
    return "==========\nHSA Agents\n==========\n" + "".join(agents) + "*** Done ***\n"


def read(folder, content):
    """The rows and the notes that the readers make of this content."""
    path = folder / "input"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    source, notes = Content(path), Notes()
    batches = [batch for table, batch in read_batches(reader_of(source), source, notes) if not table.aside]
    return pa.concat_tables(batches).to_pylist() if batches else [], notes


def column(rows, *names):
    return [row[names[0]] if len(names) == 1 else tuple(row[name] for name in names) for row in rows]


FP16, FP8 = "gemm_universal-fp16-rcr", "gemm_universal-fp8-rcr"


EXECUTABLE = (
    "rocm_version,device_name,split_k,m,n,k,stride_a,stride_b,stride_c,dtype_a,dtype_b,dtype_acc,dtype_c,layout_a,"
    "layout_b,layout_c,structured_sparsity,name,latency(ms),tflops(TFlops),bandwidth(GB/s),metric\n"
    "7.0.1,gfx942:sramecc+:xnack-,2,1024,1024,1024,1024,1024,1024,fp16,fp16,fp32,fp16,RowMajor,ColumnMajor,RowMajor,0,"
    f"{kernel()},0.0100,214.7484,629.1456,latency\n"
)
SWEEP = f"""kernel,problem_idx,M,N,K,device,latency_ms,tflops,non_zero,max_rel,verified
{kernel(64)},0,1024,2048,4096,3,0.0125,1374.38953472,2097152,0.001,True
{kernel(96)},0,1024,2048,4096,3,0.0125,1374.38953472,0,0.001,True
{kernel(128)},0,1024,2048,4096,3,0.0125,1374.38953472,2097152,0.9,False
"""


def benchmark_item(tile):
    item = json.loads(record(tile)) | {"name": f"benchmark_{kernel(tile)}", "config": {"tile_m": 4}}
    return item | {"time_ms": 0.01, "tflops": 214.75, "bandwidth_gb_s": 629.15}
