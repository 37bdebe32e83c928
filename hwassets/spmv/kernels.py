"""One product of a matrix in SciPy or PyTorch, checked against float64 before anything is timed."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.spmv.matrices import Matrix

# It happens inside one operator, where the profiler does not see it.
_GPU_COO = "PyTorch converts the row indices to CSR in every product, and that is timed with it"


@dataclass(frozen=True)
class Kernel:
    multiply: Callable[[], Any]
    finish: Callable[[], None]
    """Waits for a GPU."""
    matrix_bytes: int
    gpu_name: str | None = None
    gpu_ids: tuple[str, ...] = ()
    """Its UUID and its PCI address, as meters write them."""
    caveat: str | None = None
    """What each call does beside the product."""


def prepare(
    matrix: Matrix, form: str, backend: str, dtype: str, device: str, threads: int
) -> tuple[Kernel, dict[str, Any]]:
    """Sets up the product. Returns its kernel, and the record's columns that are known before timing."""
    import scipy.sparse

    kind = np.result_type(dtype, np.complex64) if matrix.field == "complex" else np.dtype(dtype)
    x = np.random.default_rng(0).uniform(0.5, 1.5, matrix.shape[1]).astype(kind)
    with np.errstate(over="ignore"):
        stored = scipy.sparse.coo_array((matrix.values.astype(kind), (matrix.rows, matrix.cols)), matrix.shape)
    stored = stored.asformat(form)
    arrays = (*stored.coords, stored.data) if form == "coo" else (stored.indptr, stored.indices, stored.data)
    if backend == "scipy":
        kernel = Kernel(lambda: stored @ x, lambda: None, sum(array.nbytes for array in arrays))
        found = kernel.multiply()
    else:
        kernel = _torch_kernel(arrays, matrix.shape, x, form, device, threads)
        found = kernel.multiply().cpu().numpy()
    moved = kernel.matrix_bytes + sum(matrix.shape) * kind.itemsize
    return kernel, {"dtype": kind.name, "max_error": check_product(matrix, x, found), "bytes_per_spmv": moved}


def _torch_kernel(
    arrays: tuple[Any, ...], shape: tuple[int, int], x: Any, form: str, device: str, threads: int
) -> Kernel:
    import torch

    place = torch.device(device)
    if place.type == "cuda" and (place.index or 0) >= torch.cuda.device_count():
        raise Unavailable(f"this host or this build of PyTorch has no {device}")
    torch.set_num_threads(threads)
    # Given int64 indices, PyTorch narrows them again in every CSR product on a CPU. Its COO takes no others.
    index_type = torch.int32 if form != "coo" and len(arrays[2]) < 2**31 else torch.int64
    first, second = (torch.from_numpy(array).to(place, index_type) for array in arrays[:2])
    values, vector = torch.from_numpy(arrays[2]).to(place), torch.from_numpy(x).to(place)
    warnings.filterwarnings("ignore", "Sparse ")
    if form == "coo":
        stored = torch.sparse_coo_tensor(torch.stack([first, second]), values, shape).coalesce()
    else:
        stored = (torch.sparse_csr_tensor if form == "csr" else torch.sparse_csc_tensor)(first, second, values, shape)
    size = sum(tensor.nbytes for tensor in (first, second, values))
    multiply = partial(torch.mv, stored, vector)
    if place.type == "cpu":
        return Kernel(multiply, lambda: None, size, caveat=_conversion_in(multiply))
    caveat = _conversion_in(multiply) or (_GPU_COO if form == "coo" else None)
    gpu: Any = torch.cuda.get_device_properties(place)
    return Kernel(multiply, partial(torch.cuda.synchronize, place), size, gpu.name, gpu_ids(gpu), caveat)


def gpu_ids(properties: Any) -> tuple[str, ...]:
    """Returns a GPU's UUID and PCI address. A MIG instance gets none, since it shares its meter."""
    if "MIG" in properties.name:
        return ()
    ids = [f"GPU-{properties.uuid}"]
    if hasattr(properties, "pci_bus_id"):
        ids.append(f"{properties.pci_domain_id:04x}:{properties.pci_bus_id:02x}:{properties.pci_device_id:02x}")
    return tuple(ids)


def _conversion_in(multiply: Callable[[], Any]) -> str | None:
    """Asks PyTorch's profiler whether each product converts the matrix. That differs by device and release."""
    import torch

    multiply()  # the first call may also set a library up
    profiler: Any = torch.autograd.profiler.profile
    with profiler() as profile:
        multiply()
    names = (event.name.removeprefix("aten::") for event in profile.function_events)
    conversion = next((name for name in names if re.search("to_sparse|convert_indices", name)), None)
    return conversion and f"PyTorch converts the matrix in every product ({conversion}), and that is timed with it"


def check_product(matrix: Matrix, x: Any, found: Any) -> float:
    """Each row must be within the rounding bound of its own sum. Gives the largest relative error."""
    terms, size, limits = matrix.values * x[matrix.cols], matrix.shape[0], np.finfo(x.dtype)
    wanted = np.bincount(matrix.rows, terms.real, size) + 1j * np.bincount(matrix.rows, terms.imag, size)
    # The smallest normal number allows for values that underflow in this dtype.
    magnitude = np.bincount(matrix.rows, np.abs(terms), size) + float(limits.tiny) / float(limits.eps)
    errors = np.abs(found - wanted) / magnitude
    wrong = ~(errors <= 2 * (np.bincount(matrix.rows, minlength=size) + 2) * float(limits.eps))
    if wrong.any():
        row = int(wrong.argmax())
        raise HwassetsError(
            f"its {x.dtype} product is wrong in row {row + 1}: {found[row]}, for {np.real_if_close(wanted[row])}"
            + ("" if np.isfinite(found[row]) else "; it overflows, so try float64")
        )
    return float(errors.max())
