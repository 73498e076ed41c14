"""A notebook's code cells as plain Python, line for line."""

from grader.errors import Refused
from grader.program.cells import CELL_MAGIC, as_python
from grader.submission import Cell


def read_notebook(name: str, data: bytes) -> tuple[tuple[Cell, ...], dict[str, bytes]]:
    """The cells, numbered as they stand in the notebook, and the files that %%writefile makes."""
    import nbformat

    try:
        # Not nbformat.reads, whose validation is slow and objects to harmless metadata.
        notebook = nbformat.convert(nbformat.reader.reads(data.decode("utf-8-sig")), 4)
        texts = {
            number: cell.source.replace("\r\n", "\n").replace("\r", "\n").encode().decode()
            for number, cell in enumerate(notebook.cells, 1)
            if cell.cell_type == "code"
        }
    except Exception as error:  # nbformat fails in many ways on a damaged file
        raise Refused(
            f"{name} is not a readable notebook ({str(error)[:100]}). "
            "Open it in Jupyter, and save it again as .ipynb."
        ) from None
    written = {
        magic[3].split()[-1]: text[magic.end() + 1 :].encode()
        for text in texts.values()
        if (magic := CELL_MAGIC.match(text)) and magic[2] == "writefile" and magic[3].strip()
    }
    return tuple(Cell(as_python(text), number) for number, text in texts.items()), written
