"""The example configs. The wheel carries a copy of the repository's configs/ folder."""

from collections.abc import Iterable
from pathlib import Path

from qrl_qiskit.errors import InputError, choices
from qrl_qiskit.storage import whole_file

_PACKAGE = Path(__file__).parent
FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def examples() -> dict[str, str]:
    """Each example's name, and the comment on its first line."""
    texts = {path.stem: path.read_text(encoding="utf-8") for path in sorted(FOLDER.glob("*.toml"))}
    return {name: text.partition("\n")[0].removeprefix("# ") for name, text in texts.items()}


def example(name: str) -> Path:
    """The file of an example config."""
    if (name := name.removesuffix(".toml")) not in examples():
        raise InputError(f"there is no example named {name!r}. {choices(name, examples())}")
    return FOLDER / f"{name}.toml"


def copy_examples(names: Iterable[str], folder: Path) -> list[Path]:
    """Each config comes with the files that share its name, such as its map. A file that differs is never replaced."""
    copies = {
        folder / file.name: file.read_bytes() for name in names for file in FOLDER.glob(f"{example(name).stem}.*")
    }
    for path, content in copies.items():
        if path.exists() and (path.is_dir() or path.read_bytes() != content):
            raise InputError(f"{path} exists already and differs from the example: move it, or use --to")
    for path, content in copies.items():
        with whole_file(path, binary=True) as file:
            file.write(content)
    return list(copies)
