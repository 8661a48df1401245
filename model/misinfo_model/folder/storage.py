"""Reading and writing model folders. Nothing in one is executable."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import safetensors.numpy

from misinfo_model.cascade.stored import Cascade
from misinfo_model.errors import InputError, MisinfoError, check_reachable
from misinfo_model.features import FeatureTable
from misinfo_model.folder.manifest import BUNDLE, FORMAT, Manifest
from misinfo_model.folder.model import Model
from misinfo_model.network import backbone

MANIFEST = "manifest.json"
CARD = "README.md"
_WEIGHTS = "weights.safetensors"
_TOKENIZER = "tokenizer.json"
_FEATURES = "features.safetensors"
_SEEN = "seen.safetensors"
_CASCADE = "cascade.safetensors"
_SCALES = "scales.safetensors"
_OPTIONAL = (_CASCADE, _SCALES)
_HASHED = (_WEIGHTS, _TOKENIZER, _FEATURES, _SEEN)
_BUNDLED = tuple(f"{BUNDLE}/{name}" for name in (backbone.CONFIG, backbone.WEIGHTS))


class _Versioned(msgspec.Struct):
    format: int


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        check_reachable(path)
        raise InputError(
            f"there is no model at {folder}: give the folder that holds {MANIFEST}, "
            "or train one with `misinfo-train fewshot`"
        )
    try:
        written = path.read_bytes()
        if (version := msgspec.json.decode(written, type=_Versioned).format) != FORMAT:
            raise InputError(
                f"{folder} is a model of format {version}, and this release reads format "
                f"{FORMAT}: upgrade misinfo"
            )
        return msgspec.json.decode(written, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged ({error}): restore it, or retrain") from error


def read_model(folder: Path) -> Model:
    try:
        manifest = _read_manifest(folder)
        bundled = _BUNDLED if manifest.files.keys() & _BUNDLED else ()
        optional = [name for name in _OPTIONAL if name in manifest.files]
        for name in (*_HASHED, *optional, *bundled):
            if _sha256(folder / name) != manifest.files.get(name):
                raise InputError(
                    f"{folder / name} does not match its hash in the manifest: "
                    "copy the folder again, or retrain"
                )
        return Model(
            manifest,
            (folder / _WEIGHTS).read_bytes(),
            (folder / _TOKENIZER).read_text("utf-8"),
            FeatureTable.load(folder / _FEATURES),
            safetensors.numpy.load_file(folder / _SEEN)["hashes"],
            folder.resolve() / BUNDLE if bundled else None,
            Cascade.from_bytes((folder / _CASCADE).read_bytes()) if _CASCADE in optional else None,
            (folder / _SCALES).read_bytes() if _SCALES in optional else None,
        )
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename} ({error.strerror}): copy the whole model folder again"
        ) from error


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write a model to {folder} ({error.strerror}): choose another --out"
        ) from error


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a place that `write_model` would, so that training can fail before its work."""
    with _writing_to(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder.resolve().parent).close()
        present = {path.name for path in folder.iterdir()} if folder.exists() else set()
        present |= {f"{BUNDLE}/{path.name}" for path in folder.glob(f"{BUNDLE}/*")}
    if os.path.ismount(folder) or folder.resolve() == Path.cwd():
        raise InputError(f"{folder} itself cannot be replaced: give --out a folder inside it")
    parts = {MANIFEST, CARD, BUNDLE, *_HASHED, *_OPTIONAL, *_BUNDLED}
    if present and (MANIFEST not in present or present - parts):
        raise InputError(f"{folder} holds files that are no part of a model: choose another --out")
    if present and not overwrite:
        raise InputError(f"{folder} already holds a model: choose another --out, or --overwrite")


def write_model(model: Model, card: str, folder: Path, overwrite: bool = False) -> None:
    """A reader finds the old model, the new one or for an instant none, but never a mixture."""
    check_destination(folder, overwrite)
    if model.cascade and not model.cascade.is_of(model.weights):
        raise MisinfoError(
            "the model's cascade was distilled from other weights, so its bounds do not hold: "
            "start from the model without it, and run `misinfo-train cascade` last"
        )
    folder = folder.resolve()
    with (
        _writing_to(folder),
        tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch,
    ):
        draft = Path(scratch, "new")
        draft.mkdir()
        (draft / _WEIGHTS).write_bytes(model.weights)
        (draft / _TOKENIZER).write_bytes(model.tokenizer.encode())
        (draft / _SEEN).write_bytes(safetensors.numpy.save({"hashes": model.seen}))
        model.table.save(draft / _FEATURES)
        if model.cascade:
            (draft / _CASCADE).write_bytes(model.cascade.to_bytes())
        if model.scales:
            (draft / _SCALES).write_bytes(model.scales)
        optional = [name for name in _OPTIONAL if (draft / name).exists()]
        bundled = _BUNDLED if model.bundle else ()
        for name in bundled:
            (draft / BUNDLE).mkdir(exist_ok=True)
            shutil.copyfile(model.backbone.file(Path(name).name), draft / name)
        hashes = {name: _sha256(draft / name) for name in (*_HASHED, *optional, *bundled)}
        manifest = msgspec.structs.replace(model.manifest, files=hashes)
        (draft / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
        (draft / CARD).write_text(card, "utf-8")
        for name in (*hashes, MANIFEST, CARD):
            with (draft / name).open("rb") as written:
                os.fsync(written.fileno())
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        draft.rename(folder)
