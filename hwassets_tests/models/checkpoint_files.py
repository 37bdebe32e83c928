"""One checkpoint in each form that people save."""

import gzip
import io

import safetensors.torch
import torch


def network():
    return torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4))  # 12 + 4, then 4 x 4 + 1


def saved(value, **options):
    torch.save(value, data := io.BytesIO(), **options)
    return data.getvalue()


FORMS = {
    "bare": lambda: saved(network().state_dict()),
    "gzipped": lambda: gzip.compress(saved(network().state_dict())),
    "with an optimiser": lambda: saved({"model": network().state_dict(), "optimizer": {"exp_avg": torch.ones(99)}}),
    "in a tuple": lambda: saved((network().state_dict(), {"state": {0: torch.ones(9)}, "param_groups": []})),
    "whole module": lambda: saved(network()),
    "legacy": lambda: saved(network().state_dict(), _use_new_zipfile_serialization=False),
    "safetensors": lambda: safetensors.torch.save(network().state_dict()),
}
