"""PIMB written from the format's description, independent of the product's code."""

import json
import struct


def record(op, rd=0, r1=0, a=0, g1=0, g2=0, g3=0):
    return struct.pack("<BBBBiiii", op, rd, r1, 0, a, g1, g2, g3)


def sldi(register, value):
    return record(1, register, a=value)


def st(address, size=64):
    return sldi(0, address) + record(26, 0, 2, g3=size)


def ld(address, size=64):
    return sldi(1, address) + record(25, 2, 1, g3=size)


def send(core, size=64):
    return record(29, a=core, g3=size)


def recv(core, size=64):
    return record(30, a=core, g3=size)


def wait(counter, count=1):
    return record(31, g1=counter, g2=count)


def sync(core, counter):
    return record(32, a=core, g1=counter)


WRITER = st(1024) + sync(1, 0) + sync(2, 0) + wait(1, 2)
READER = wait(0) + ld(1024) + sync(0, 1)


def files(*programs, groups=()):
    config = {"core_cnt": len(programs), "array_group_map": {f"core{n}": list(groups) for n in range(len(programs))}}
    cores = {
        f"core_{n}.pim": b"PIMB" + struct.pack("<II", 1, len(code) // 20) + code for n, code in enumerate(programs)
    }
    return {"config.json": json.dumps(config).encode()} | cores


def write(folder, *programs, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files(*programs, **options).items():
        (folder / name).write_bytes(data)
    return folder
