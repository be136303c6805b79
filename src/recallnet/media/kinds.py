"""What a file holds, by its first bytes and never by its name."""

import codecs
import re

PHOTO, SOUND, TEXT, OTHER = KINDS = "photo", "sound", "text", "file"
HEAD_BYTES = 4096
MOST_TEXT_BYTES = 64 * 2**20  # A longer text is kept, and recalled, as any other file.

# The kind, the format that its decoder is told, and how such a file starts.
_SIGNATURES = [
    (kind, form, re.compile(start, re.DOTALL))
    for kind, form, start in (
        (
            PHOTO,
            "",
            rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM.{12}[\x0c-\x7c]\0\0\0|....ftypavi[fs]",
        ),
        (PHOTO, "heif", rb"....ftyp(he[iv][cxms]|mif1|msf1)"),
        (SOUND, "wav", rb"(RIFF|RIFX|RF64)....WAVE"),
        (SOUND, "aiff", rb"FORM....AIF[FC]"),
        (SOUND, "flac", rb"fLaC[\0\x80]"),
        (SOUND, "ogg", rb"OggS\0"),
        (SOUND, "aac", rb"\xff[\xf1\xf9]"),
        (SOUND, "mp3", rb"ID3[\2-\4]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb\xfc\xfd]"),
        (SOUND, "mp4", rb"....ftyp(M4[AB] |mp4|iso|dash|3gp)"),
    )
]
_PROMISES = {
    **dict.fromkeys(("jpg", "jpeg", "png", "gif", "webp", "bmp", "tif", "tiff", "heic", "heif"), "picture"),
    **dict.fromkeys(("wav", "flac", "ogg", "opus", "mp3", "m4a"), "sound"),
}
# Camera raw files are TIFF files whose pictures Pillow cannot decode.
_RAW = {"arw", "cr2", "dng", "erf", "nef", "nrw", "orf", "pef", "raw", "sr2", "srw", "3fr"}


def sniff(head: bytes, size: int, name: str) -> tuple[str, str]:
    """The kind and format of a file that starts with `head`.

    The name counts only where the contents cannot: it shows that a file was meant to be a picture or a
    sound, so that it is reported as broken rather than kept as something else.
    """
    suffix = name.rpartition(".")[2].lower() if "." in name else ""
    for kind, form, start in _SIGNATURES:
        if start.match(head):
            return (OTHER, "") if suffix in _RAW else (kind, form)
    if suffix == "mp3" and head.startswith(b"\0") and size > len(head):  # Some encoders pad the start.
        return SOUND, "mp3"
    if suffix in _PROMISES:
        raise ValueError(
            "it is empty"
            if not size
            else f"it is named like a {_PROMISES[suffix]}, but is none that can be decoded"
        )
    if b"\0" in head or size > MOST_TEXT_BYTES or not size or head.startswith(b"%PDF"):
        return OTHER, ""
    try:
        codecs.utf_8_decode(head, "strict", False)
    except UnicodeDecodeError:
        return OTHER, ""
    return TEXT, ""
