import io
import tarfile


def tar(members):
    """A .tar.gz of contents by name. tarfile.SYMTYPE makes a link."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            info, data = tarfile.TarInfo(name), content.encode() if isinstance(content, str) else content
            if content is tarfile.SYMTYPE:
                info.type, info.linkname, data = content, "elsewhere", b""
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return packed.getvalue()
