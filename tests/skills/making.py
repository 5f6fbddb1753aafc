import io
import stat
import warnings
import zipfile

from apps import skills

LINK = stat.S_IFLNK | 0o777


def manifest(name="demo", body="Do the thing.", extra=""):
    return f"---\nname: {name}\ndescription: Helps with {name}.\n{extra}---\n\n{body}\n".encode()


def write(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return folder


def zipped(files, modes=None, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive, warnings.catch_warnings(action="ignore"):
        for path, data in files.items() if isinstance(files, dict) else files:
            info = zipfile.ZipInfo(path)
            info.external_attr = (modes or {}).get(path, 0o100644) << 16
            archive.writestr(info, data, method)
    return buffer.getvalue()


def upload(data, filename="upload.zip"):
    return {found.path: found for found in skills.read_upload(filename, io.BytesIO(data))}
