"""People's names: any script, kept as text, and never used as a path."""

import unicodedata
import zlib

from gallery.errors import GalleryError

MAX_NAME_LENGTH = 200


def clean_text(text: str, what: str, max_length: int) -> str:
    """`text` composed and with plain spacing, however the keyboard or file system spelt it."""
    try:
        # In an ASCII locale, arguments and file names arrive with their bytes escaped.
        text = text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise GalleryError(f"The {what} {text!a} is not UTF-8 text. Type it again.") from None
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if all(unicodedata.category(character) in ("Cc", "Cf", "Zs") for character in text):
        raise GalleryError(f"The {what} is empty.")
    if len(text) > max_length:
        raise GalleryError(f"The {what} has {len(text):,} characters; the most is {max_length:,}.")
    return text


def clean_name(name: str) -> str:
    """The name as it is stored and shown."""
    return clean_text(name, "name", MAX_NAME_LENGTH)


def name_key(name: str) -> str:
    """Equal for clean names that differ only in capitals or character width."""
    return unicodedata.normalize("NFKC", name).casefold()


def name_bucket(name: str) -> int:
    """Where the index files a clean name: enough to find it fast, too little to give it away."""
    return zlib.crc32(name_key(name).encode()) & 0xFFF
