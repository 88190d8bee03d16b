import os
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from kiosk.faces.photos import PhotoError, list_photos, read_photo, read_photo_with_eyes

# `card()` as HEIC, written by pillow-heif: pi-heif only decodes. The turned one is stored on its
# side with orientation 6, as a phone held upright stores it.
HEIC = Path(__file__).parent / "heic"
# pytest resets the filter that kiosk.photos sets.
pytestmark = pytest.mark.filterwarnings("ignore::Warning:PIL")
TO_STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def card():
    """An RGB picture that no turn, flip or swap of channels leaves the same."""
    rows, cols = np.mgrid[:64, :96]
    return np.dstack([cols * 2.5, rows * 3.5, np.full_like(rows, 40)]).astype(np.uint8)


def save(pixels, path, orientation=1, mode=None, **options):
    image = Image.fromarray(np.ascontiguousarray(TO_STORED[orientation](pixels)))
    exif = Image.Exif()
    exif[0x0112] = orientation
    image.convert(mode).save(path, exif=exif, **options)
    return path


def assert_is_card(image_bgr):
    assert image_bgr.dtype == np.uint8
    assert image_bgr.shape == card().shape
    assert np.abs(image_bgr[..., ::-1].astype(int) - card()).mean() < 3


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif"])
@pytest.mark.parametrize("orientation", TO_STORED)
def test_every_orientation_comes_back_upright(tmp_path, suffix, orientation):
    assert_is_card(read_photo(save(card(), tmp_path / f"a.{suffix}", orientation)))


@pytest.mark.parametrize("orientation", TO_STORED)
def test_a_compressed_tiff_comes_back_upright(tmp_path, orientation):
    path = save(card(), tmp_path / "a.tif", orientation, compression="tiff_lzw")
    assert_is_card(read_photo(path))


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.jpg", "CMYK"), ("a.tif", "CMYK"), ("a.png", "RGBA"), ("a.BMP", "RGB"), ("a.ppm", "RGB")],
)
def test_colour_modes(tmp_path, name, mode):
    assert_is_card(read_photo(save(card(), tmp_path / name, mode=mode)))


@pytest.mark.parametrize("source", ["upright.heic", "turned.heic"])
@pytest.mark.parametrize("name", ["IMG_1.HEIC", "misnamed.jpg"])
def test_heic(tmp_path, source, name):
    (tmp_path / name).write_bytes((HEIC / source).read_bytes())
    assert_is_card(read_photo(tmp_path / name))


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_grey_equals_its_8_bit_form(tmp_path, suffix, white):
    grey, path = card()[..., 0], tmp_path / f"a.{suffix}"
    cv2.imwrite(str(path), np.round(grey * (white / 255)).astype(np.uint16))
    assert np.array_equal(read_photo(path), grey)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_16_bit_colour(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    cv2.imwrite(str(path), card()[..., ::-1].astype(np.uint16) * 257)
    assert_is_card(read_photo(path))


def test_what_is_transparent_stays_unseen(tmp_path):
    rgba = np.dstack([card(), np.full((64, 96), 255, np.uint8)])
    rgba[:, :48, 3] = 0
    image = read_photo(save(rgba, tmp_path / "a.png"))
    assert (image[:, :48] == 255).all()
    assert np.array_equal(image[:, 48:, ::-1], card()[:, 48:])


@pytest.mark.parametrize(("name", "size"), [("a.jpg", (8000, 6000)), ("a.bmp", (4600, 2600))])
def test_eyes_follow_a_huge_turned_photo_as_it_shrinks(tmp_path, name, size):
    grey = np.zeros(size, np.uint8)
    eyes = (1000, 3000, 2000, 3100)
    for centre in (eyes[:2], eyes[2:]):
        cv2.circle(grey, centre, 8, 255, -1)
    path = save(grey, tmp_path / name, orientation=6 if name == "a.jpg" else 1)
    image, (x1, y1, x2, y2) = read_photo_with_eyes(path, eyes)
    assert 1500 <= image.shape[0] < 3000
    assert image[round(y1), round(x1)] > 200
    assert image[round(y2), round(x2)] > 200
    assert read_photo(path).shape == image.shape


def test_a_small_face_given_by_its_eyes_keeps_its_detail(tmp_path):
    path = save(np.zeros((200, 3200), np.uint8), tmp_path / "a.jpg")
    image, eyes = read_photo_with_eyes(path, (100, 50, 160, 50))
    assert (image.shape, eyes) == ((200, 3200), (100, 50, 160, 50))


def test_eyes_outside_the_photo_are_refused(tmp_path):
    with pytest.raises(PhotoError, match="outside the 96×64 photo"):
        read_photo_with_eyes(save(card(), tmp_path / "a.png"), (20, 30, 60, 70))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "pgm", "bmp", "avif", "heic"])
def test_a_truncated_file_is_refused(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 256, (64, 96), np.uint8)
    whole = HEIC / "upright.heic" if suffix == "heic" else save(noise, tmp_path / f"a.{suffix}")
    path = tmp_path / f"cut.{suffix}"
    path.write_bytes(whole.read_bytes()[: whole.stat().st_size * 4 // 5])
    with pytest.raises(PhotoError, match=r"cut\.\w+: damaged"):
        read_photo(path)


@pytest.mark.parametrize("side", [7_200, 10_900, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    data = bytearray(save(card(), tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(PhotoError, match=r"limit of \d+ megapixels"):
        read_photo(tmp_path / "a.png")


def test_other_unusable_paths_name_their_cause(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "page.jpg").write_text("<html>Not found</html>")
    os.mkfifo(tmp_path / "pipe.jpg")
    with (tmp_path / "film.jpg").open("wb") as sparse:
        sparse.truncate(500_000_000)
    causes = {
        "empty": "is empty",
        "page": "not a JPEG",
        "pipe": "not a file",
        "film": "limit of 200 MB",
        "missing": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(PhotoError, match=cause):
            read_photo(tmp_path / f"{name}.jpg")


@given(suffix=st.sampled_from(["jpg", "png", "webp", "tif", "gif"]), data=st.data())
def test_a_damaged_header_gives_a_picture_or_a_refusal(tmp_path_factory, suffix, data):
    path = save(card(), tmp_path_factory.mktemp("damaged") / f"a.{suffix}", orientation=6)
    damaged = bytearray(path.read_bytes())
    damaged[data.draw(st.integers(0, 150))] = data.draw(st.integers(0, 255))
    path.write_bytes(damaged)
    try:
        assert read_photo(path).dtype == np.uint8
    except PhotoError as error:
        assert error.path == path


def test_a_folder_lists_its_photos_in_order_without_strays(tmp_path):
    photos = ["2.JPG", "10.Jpeg", "a.HEIC", "b.tiff", "c.avif"]
    for name in [*photos, "._2.JPG", ".DS_Store", "Thumbs.db", "desktop.ini", "a.AAE", "a.MOV"]:
        (tmp_path / name).touch()
    (tmp_path / "album.jpg").mkdir()
    assert [path.name for path in list_photos(tmp_path)] == photos


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (b"%PDF-1.7", "a PDF"),
        (b"\0\0\0\x14ftypqt  ", "a video"),
        (b"\0\0\0\x18ftypmp42", "a video"),
        (b"RIFF\n\0\0\0AVI LIST", "a video"),
        (b"\x1aE\xdf\xa3", "a video"),
        (b"PK\x03\x04", "a zip file"),
    ],
)
def test_what_is_no_photo_is_called_what_it_is(tmp_path, start, cause):
    (tmp_path / "file").write_bytes(start + bytes(200))
    with pytest.raises(PhotoError, match=cause):
        read_photo(tmp_path / "file")
