"""Hugging Face folders, as the hub's cache holds them."""

import hashlib

from hwassets_tests.specimens import write

REVISION, CONFIG = "751bff37" * 5, '{"model_type": "bert"}'


def cached(hub, repository, files, revision=REVISION):
    folder = hub / f"models--{repository.replace('/', '--')}"
    write(folder / "refs/main", revision)
    write(folder / f"trees/{revision}.json", "{}")
    write(hub / "CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55")
    for name, content in files.items():
        data = content.encode() if isinstance(content, str) else content
        (link := folder / "snapshots" / revision / name).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(write(folder / "blobs" / hashlib.sha256(data).hexdigest(), data))
    return folder / "snapshots" / revision
