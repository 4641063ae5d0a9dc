"""`make dist`: the wheel and the DSH bundle, checked, with their SHA-256 sums, in `dist/`."""

import email
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Members = dict[str, bytes]

# What each archive must hold: a path in the checkout, and where that goes.
_WHEEL = {"src/cstai_daemon": "cstai_daemon", "examples": "cstai_daemon/examples"}
_BUNDLE = {
    name: f"package/{name}"
    for name in (
        "adapters", "bridge", "examples", "src", "LICENSE", "README.md", "constraints.txt",
        "cordis.patch.yml", "package.json", "pyproject.toml",
    )
}  # fmt: skip


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        archives = build_wheel(Path(scratch)), build_bundle(Path(scratch))
        if found := list(faults(*map(read_archive, archives))):
            sys.exit("\n".join(["Nothing was written:", *found]))
        folder.mkdir(parents=True, exist_ok=True)
        sums = "".join(
            f"{hashlib.sha256(a.read_bytes()).hexdigest()}  {a.name}\n" for a in archives
        )
        for archive in archives:
            shutil.copy(archive, folder)
    (folder / "SHA256SUMS").write_bytes(sums.encode())
    print(f"{sums}These are in {folder}")


def build_wheel(folder: Path) -> Path:
    own = ROOT / ".tools" / "uv" / ("Scripts" if sys.platform == "win32" else "bin")
    _run(shutil.which("uv", path=own) or "uv", "build", "--quiet", "--wheel", "--out-dir", folder)
    return next(folder.glob("*.whl"))


def build_bundle(folder: Path) -> Path:
    """With npm itself, since an install from a git URL takes the same files that it does."""
    _run("npm", "pack", "--silent", "--pack-destination", folder)
    return next(folder.glob("*.tgz"))


def read_archive(path: Path) -> Members:
    if path.suffix == ".whl":
        with zipfile.ZipFile(path) as wheel:
            return {name: wheel.read(name) for name in wheel.namelist()}
    with tarfile.open(path) as bundle:
        return {each.name: file.read() for each in bundle if (file := bundle.extractfile(each))}


def faults(wheel: Members, bundle: Members) -> Iterator[str]:
    yield from (f"the wheel lacks {name}" for name in _missing(_WHEEL, wheel))
    yield from (f"the bundle lacks {name}" for name in _missing(_BUNDLE, bundle))
    metadata = next(wheel[name] for name in wheel if name.endswith(".dist-info/METADATA"))
    of_wheel = email.message_from_bytes(metadata)["Version"]
    of_bundle = json.loads(bundle["package/package.json"])["version"]
    if of_wheel != of_bundle:
        yield f"the wheel is version {of_wheel}, but package.json says {of_bundle}"


def _missing(needed: dict[str, str], members: Members) -> Iterator[str]:
    for source, target in needed.items():
        top = ROOT / source
        for path in sorted(top.rglob("*")) if top.is_dir() else [top]:
            parts = path.relative_to(top).parts
            is_litter = any(part == "__pycache__" or part.startswith(".") for part in parts)
            name = "/".join([target, *parts])
            if not (path.is_dir() or is_litter or name in members):
                yield name


def _run(program: str, *arguments: str | Path) -> None:
    if not (found := shutil.which(program)):
        sys.exit(f"`make dist` needs {program} on the PATH.")
    if subprocess.run([found, *arguments], cwd=ROOT, stdout=subprocess.DEVNULL).returncode:
        sys.exit(f"{program} failed, so nothing was written.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist")
