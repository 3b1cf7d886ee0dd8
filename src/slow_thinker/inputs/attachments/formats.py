"""The text of PDF and Word files."""

import threading
from pathlib import Path
from zipfile import ZipFile

from slow_thinker.models.errors import InputError

MAX_DOCUMENT_BYTES = 100_000_000
MAX_PAGES = 2000
MAX_WORD_XML_BYTES = 20_000_000

_pdfium = threading.Lock()  # It is not thread-safe.


def is_document(path: Path) -> bool:
    return path.suffix.lower() in (".pdf", ".docx")


def read_document(path: Path) -> tuple[str, list[int]]:
    """Its text, and the numbers of the pages that are only pictures."""
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"is larger than the limit of {MAX_DOCUMENT_BYTES // 1_000_000} MB. Split it.")
    try:
        return _pdf(path) if path.suffix.lower() == ".pdf" else (_word(path), [])
    except InputError:
        raise
    except Exception as error:  # A damaged file can make these libraries raise anything.
        raise InputError(f"can't be opened ({str(error)[:200]}). Save it again, with no password.") from None


def _pdf(path: Path) -> tuple[str, list[int]]:
    import pypdfium2

    with _pdfium, pypdfium2.PdfDocument(path) as document:
        if len(document) > MAX_PAGES:
            raise InputError(f"has more than {MAX_PAGES:,} pages. Split it.")
        pages, pictures = [], []
        for number, page in enumerate(document, 1):
            # U+FFFE stands for a hyphen at the end of a line.
            text = page.get_textpage().get_text_range().replace("\ufffe", "-").strip()
            if text:
                pages.append(f"[Page {number}]\n{text}")
            elif any(True for _ in page.get_objects()):
                pictures.append(number)
            page.close()
    if pictures and not pages:
        raise InputError("is a scan with no text. Run it through OCR, or attach a text version.")
    return "\n\n".join(pages), pictures


def _word(path: Path) -> str:
    """As Markdown, which keeps headings, lists and tables."""
    import mammoth
    from markdownify import markdownify

    with ZipFile(path) as archive:
        parts = [each for each in archive.infolist() if each.filename.endswith((".xml", ".rels"))]
        has_pictures = any(name.startswith("word/media/") for name in archive.namelist())
    if sum(each.file_size for each in parts) > MAX_WORD_XML_BYTES:
        raise InputError(f"unpacks to more than {MAX_WORD_XML_BYTES // 1_000_000} MB of text. Split it.")
    with path.open("rb") as file:
        html = mammoth.convert_to_html(file, convert_image=lambda _: []).value
    text = markdownify(
        html, heading_style="ATX", table_infer_header=True, escape_underscores=False, escape_asterisks=False
    )
    if has_pictures and not text.strip():
        raise InputError("holds pictures but no text. Run it through OCR, or attach a text version.")
    return text
