"""The hardware profiles of AMD GPUs, from rocminfo, and how the lab's devices get them."""
