"""`tmp_path` and `tmp_path_factory`, in a place that the sandbox can use too."""

import tempfile
from pathlib import Path


class SharedFolders:
    """Makes folders in a sandbox's scratch folder, so they end with it."""

    def __init__(self, scratch: str) -> None:
        self._scratch = scratch

    def getbasetemp(self) -> Path:
        return Path(self._scratch)

    def mktemp(self, basename: str, numbered: bool = True) -> Path:
        if numbered:
            folder = Path(tempfile.mkdtemp(prefix=basename, dir=self._scratch))
        else:
            (folder := Path(self._scratch, basename)).mkdir()
        folder.chmod(0o777)  # a sandbox may run as another user
        return folder
