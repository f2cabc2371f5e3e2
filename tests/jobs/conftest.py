import pytest

from leeway.jobs.leeway_code import modules, reachable
from leeway.jobs.tryouts import cache
from tests.jobs.small_study import FILES


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the user's files in it."""
    folder = tmp_path / "study"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    monkeypatch.chdir(folder)
    yield folder
    cache.forget()


class Editor:
    """Changes what the digests read of Leeway's code, and leaves the files alone."""

    def __init__(self, root):
        self.root, self.edited = root, {}

    def read(self, path):
        return self.edited.get(path) or path.read_bytes()

    def write(self, file, text):
        self.edited[self.root / file] = text.encode()
        reachable.forget()

    def replace(self, file, old, new):
        text = self.read(self.root / file).decode()
        assert old in text
        self.write(file, text.replace(old, new))

    def append(self, file, text):
        self.write(file, f"{self.read(self.root / file).decode()}\n{text}\n")

    def undo(self):
        self.edited.clear()
        reachable.forget()


@pytest.fixture
def editor(monkeypatch):
    editor = Editor(modules.path_of("leeway").parents[1])
    monkeypatch.setattr(modules, "read", editor.read)
    yield editor
    editor.undo()
