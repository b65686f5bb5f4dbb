"""An Excel workbook's sheets, as text.

The reader sets memory aside for every cell up to a sheet's last row and column, copies a shared string into each cell
that uses it, and aborts the process when it runs out. So the XML is measured first, from the cells themselves: what
a workbook says of its own size may be absent or false.
"""

import re
import zipfile
import zlib
from array import array
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import fastexcel
import polars as pl

from bokgi.collector.files.limits import check_size, over_limit, text_bytes
from bokgi.domain.errors import BadInput, sentence

MAX_SHEETS = 500
ADDRESS = re.compile(r"\$?([A-Za-z]{1,7})\$?([0-9]{1,10})")
STRING_TABLE = re.compile(rb"<(?:[^\s<>:]++:)?sst[\s>]")
# zipfile raises RuntimeError for a password, and expat LookupError for an unknown encoding.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    LookupError,
    expat.ExpatError,
    fastexcel.FastExcelError,
    pl.exceptions.PanicException,
)


class Workbook(NamedTuple):
    sheets: dict[str, pl.DataFrame]
    """The visible ones that hold anything, each from its first row."""
    error_cell: str | None
    """The address of a formula error such as #N/A, on any sheet. It reads as an empty cell."""


def read_workbook(path: Path) -> Workbook:
    """Returns the workbook's sheets as text, and refuses one that is damaged or too large."""
    try:
        # The old binary format is no archive, and has at most 65,536 rows of 256 cells.
        error_cell = _measure(path) if zipfile.is_zipfile(path) else None
        return Workbook(_load_sheets(path), error_cell)
    except DAMAGE as error:
        raise BadInput("error.file_not_workbook", path=path) from error


def _load_sheets(path: Path) -> dict[str, pl.DataFrame]:
    """Returns the visible sheets that hold anything, by name."""
    reader = fastexcel.read_excel(path.read_bytes())
    if len(reader.sheet_names) > MAX_SHEETS:
        raise over_limit(path, sentence("error.file_limit_sheets", count=MAX_SHEETS))
    shown = {}
    cells = 0
    unpacked_bytes = 0
    for name in reader.sheet_names:
        sheet = reader.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.visible == "visible" and sheet.width:
            shown[name] = sheet.to_polars()
            # Counted again, because many sheets can name the same XML.
            cells += sheet.width * sheet.height
            unpacked_bytes += text_bytes(shown[name])
            check_size(path, cells=cells, unpacked_bytes=unpacked_bytes)
    return shown


def _measure(path: Path) -> str | None:
    """Refuses a workbook that is over a limit, and returns the address of its first formula error."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        check_size(path, unpacked_bytes=sum(member.file_size for member in members))
        contents = [_unpack(archive, member) for member in members]
    # A sheet may have any name, so the members are told by what they hold.
    strings = _StringLengths(path)
    for xml in filter(STRING_TABLE.search, contents):
        strings.read(xml)
    extent = _Extent(path, strings.lengths)
    for xml in contents:
        if b"sheetData" in xml:
            extent.read(xml)
    return extent.error_cell


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Returns the member's bytes, of which there must be no more than it declares."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("not a workbook's compression")
    # zipfile stops at the declared size, and the reader does not. A further byte fails the checksum or the length.
    declared = member.file_size
    member.file_size += 1
    with archive.open(member) as file:
        content = file.read(declared + 1)
    if len(content) != declared:
        raise zipfile.BadZipFile("a false size")
    return content


def _new_parser() -> "expat.XMLParserType":
    """Returns an XML parser that refuses a document type, and so any entity that could expand."""

    def refuse_doctype(*declaration: object) -> None:
        raise ValueError("a workbook has no document type")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse_doctype
    return parser


class _StringLengths:
    """The length in bytes of each shared string."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lengths = array("L")

    def read(self, xml: bytes) -> None:
        """Measures the workbook's table of shared strings."""
        if self.lengths:
            raise ValueError("two tables of strings")
        parser = _new_parser()
        parser.StartElementHandler = self._start
        parser.CharacterDataHandler = self._text
        parser.Parse(xml, True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        """Handles an opening XML tag: begins a new string, and checks the number of strings against the limit."""
        name = tag.rpartition(":")[2]
        if name == "si":
            self.lengths.append(0)
            check_size(self.path, cells=len(self.lengths))
        elif name == "sst":
            # The reader sets memory aside for as many strings as this says.
            check_size(self.path, cells=int(attributes.get("uniqueCount") or 0))

    def _text(self, text: str) -> None:
        """Adds this text's bytes to the length of the current string."""
        if self.lengths:
            self.lengths[-1] += len(text.encode())


class _Extent:
    """The cells and the shared text of all the sheets read so far. A cell that has only a format does not count."""

    def __init__(self, path: Path, string_lengths: "array[int]") -> None:
        self.path = path
        self.string_lengths = string_lengths
        self.error_cell: str | None = None
        self.earlier_cells = 0
        self.shared_bytes = 0
        self.row = 0
        self.column = 0
        self.height = 0
        self.width = 0
        self.is_shared = False
        self.string_number: str | None = None

    def read(self, xml: bytes) -> None:
        """Measures one sheet, and refuses the workbook as soon as it is over a limit."""
        self.earlier_cells += self.height * self.width
        self.row = 0
        self.column = 0
        self.height = 0
        self.width = 0
        parser = _new_parser()
        parser.StartElementHandler = self._start
        parser.CharacterDataHandler = self._text
        parser.EndElementHandler = self._end
        parser.Parse(xml, True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        """Handles an opening XML tag: follows the row and column, and checks the sheet's size as it grows."""
        name = tag.rpartition(":")[2]
        if name == "c":
            self._start_cell(attributes)
        elif name in ("v", "is"):
            self.string_number = "" if self.is_shared else None
            if self.row > self.height or self.column > self.width:
                self.height = max(self.height, self.row)
                self.width = max(self.width, self.column)
                check_size(self.path, columns=self.width, cells=self.earlier_cells + self.height * self.width)
        elif name == "row":
            # A row or a cell without an address follows the one before it.
            self.row = int(attributes["r"]) if "r" in attributes else self.row + 1
            self.column = 0

    def _start_cell(self, attributes: dict[str, str]) -> None:
        """Moves to the cell's address, and notes whether it holds a shared string or an error."""
        if "r" not in attributes:
            self.column += 1
        elif address := ADDRESS.fullmatch(attributes["r"]):
            self.column = _column_number(address[1])
            # The cell's own row counts for the reader, and so does that of the <row> for a cell without one.
            self.row = max(self.row, int(address[2]))
        else:
            raise ValueError("not a cell's address")
        kind = attributes.get("t")
        self.is_shared = kind == "s"
        if kind == "e" and not self.error_cell:
            self.error_cell = attributes.get("r", f"row {self.row}")

    def _text(self, text: str) -> None:
        """Collects the digits of a shared string's number, if the current cell has one."""
        if self.string_number is not None:
            self.string_number += text

    def _end(self, tag: str) -> None:
        """Handles a closing XML tag: counts the cell's shared string towards the limit on unpacked bytes."""
        if self.string_number:
            self.shared_bytes += self.string_lengths[int(self.string_number)]
            check_size(self.path, unpacked_bytes=self.shared_bytes)
        self.string_number = None


def _column_number(letters: str) -> int:
    """Returns a column's number from its letters: A is 1, and AA is 27."""
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("@")
    return number
