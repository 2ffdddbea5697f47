import gzip
import hashlib
import lzma
import sys
from fractions import Fraction

import pytest

from ltlcert.base.errors import InputError, LimitError, LtlcertWarning
from ltlcert.model.fingerprint import file_fingerprint, fingerprint
from ltlcert.storage.files import digest
from ltlcert.storage.json_syntax import place_of_key
from ltlcert.storage.text import read_json, read_text
from tests.formats.support import saved
from tests.known import ROOT

TEXT = "café “x”\nline two\n"


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        b"\xfe\xff" + TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("é", "e\u0301"),
        gzip.compress(TEXT.encode("utf-16"), mtime=0),
        lzma.compress(TEXT.encode()),
    ],
)
def test_every_way_of_saving_gives_the_same_text(tmp_path, content):
    assert read_text(saved(tmp_path, "t", content)) == TEXT


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("é\n".encode() + "é\n".encode("cp1252"), "only a part of the text is valid UTF-8"),
        ("café\n".encode() * 50 + "café".encode("cp1252"), ":51: the text is not valid UTF-8"),
        (b"a\n\x81", ":2: the text is not valid"),
        (TEXT.encode("utf-16")[:-1], "not valid UTF-16"),
        (b"a long first line\n\0", ":2: this is not a text file"),
        (b"\0" + b"a long first line\n" * 9, ":1: this is not a text file"),
        (b"PK\x03\x04", "workbook"),
        (gzip.compress(b"abc", mtime=0)[:-3], "cut short"),
        (lzma.compress(b"abc")[:-3], "cut short"),
    ],
)
def test_undecodable_files_are_explained(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        read_text(saved(tmp_path, "t", content))


GOAL = 'model "door.json"\ncheck max Eventually [S = {}]\n'
ROWS = "".join(f"s{number},go,s{number + 1},1\n" for number in range(2000))


@pytest.mark.parametrize("text", ["é", "ÃÂ", "дом", "門", "🙂", "⟨○⟩", "⊤∧¬", "█░", "Aя", "# coding: cp1252\n◇"])
def test_valid_utf_8_is_utf_8_however_odd(tmp_path, monkeypatch, text):
    monkeypatch.setitem(sys.modules, "chardet", None)  # Importing it now fails.
    for whole in (text, f"{text}\n", GOAL.format(text), ROWS + text):
        assert read_text(saved(tmp_path, "t", whole.encode())) == whole


NAMES = ["é", "café", "Küche", "été", "große", "año", "ação", "Ærø", "l’eau"]
TABLE = "state,action,next,probability\nhall,push,{0},1\n{0},push,hall,1\n"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_short_files_without_a_mark(tmp_path, name, encoding):
    for text in (GOAL.format(name), f'{{"{name}":{{"a":{{"{name}":1}}}}}}'):
        assert read_text(saved(tmp_path, "t", text.encode(encoding))) == text


@pytest.mark.parametrize(("name", "page"), [*((name, 1252) for name in NAMES), ("комната", 1251), ("дом", 1251)])
def test_a_code_page_is_read_and_named(tmp_path, name, page):
    for text in (GOAL.format(name), TABLE.format(name)):
        with pytest.warns(LtlcertWarning, match=f"read as Windows-{page}, which gives"):
            assert read_text(saved(tmp_path, "t", text.encode(f"cp{page}"))) == text


def test_utf_16_without_a_zero_byte(tmp_path):
    assert read_text(saved(tmp_path, "t", "部屋".encode("utf-16"))) == "部屋"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("word", ["да", "дом", "зал", "коридор", *NAMES])
def test_no_word_is_garbled_in_silence(tmp_path, word):
    for text in (f"{word}\n", f'{{"{word}":{{"a":{{"{word}":1}}}}}}', f"{ROWS}{word},go,s0,1\n{ROWS}"):
        with pytest.raises((InputError, LtlcertWarning), match="save it as UTF-8"):
            read_text(saved(tmp_path, "t", text.encode("cp1252" if word in NAMES else "cp1251")))


def test_a_missing_file_offers_its_neighbour(tmp_path):
    saved(tmp_path, "door.json", "")
    with pytest.raises(InputError, match=r'no such file; did you mean "door\.json"'):
        read_text(tmp_path / "dor.json")
    with pytest.raises(InputError, match="cannot read"):
        read_text(tmp_path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_counts_unpacked_bytes(tmp_path, pack):
    path = saved(tmp_path, "t", pack(b"x" * 100))
    assert len(read_text(path, most_bytes=100)) == 100
    with pytest.raises(LimitError, match="10 MB"):
        read_text(path, most_bytes=99, limit_name="10 MB")


def test_json_numbers_are_exact(tmp_path):
    path = saved(tmp_path, "j", f"[0.1, 1e-400, 7, 1{'0' * 5000}]")
    assert read_json(path) == [Fraction(1, 10), Fraction(1, 10**400), 7, 10**5000]


def test_the_line_of_a_key_is_not_that_of_a_namesake():
    text = '{"a": {"b": "{\\"b\\": 1}",\n "c": [{"b": 2}]},\n “b”:\n {"a": 1,\n "c": 2}}'
    lines = [place_of_key(text, "j", keys).line for keys in (("a", "c"), ("b",), ("b", "c"), ("b", "d"), ("d",))]
    assert lines == [2, 3, 5, 3, None]


def test_json_from_a_word_processor(tmp_path):
    assert read_json(saved(tmp_path, "j", '{“a”:\u00a0"“kept”\u00a0"}')) == {"a": "“kept”\u00a0"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"a": {"b": 1},\n "c": {"b": 1,\n "b": 2}}', ':3:2: the key "b" is repeated'),
        ('{"a": 1, "\\u0061": 2}', 'the key "a" is repeated'),
        ("[" * 201 + "]" * 201, "limit of 200"),
        ("[" * 100_000, "limit of 200"),
        ("[\n1e-999999999]", ":2:1: .*limit of 1,000,000 digits"),
        ("[\n\nNaN]", ':3:1: "NaN" is not a number'),
        ('{"a": 1\n"b": 2}', ":2:1: not valid JSON"),
        ('{"a": [1', "cut short"),
        (" \n", "empty"),
    ],
    ids=range(9),
)
def test_json_errors_have_a_place(tmp_path, text, words):
    with pytest.raises((InputError, LimitError), match=words):
        read_json(saved(tmp_path, "j", text))


def test_digests_are_those_that_folders_store(tmp_path):
    path = saved(tmp_path, "t", "abc")
    # The first half of SHA-256's published example.
    assert digest(path) == "ba7816bf8f01cfea414140de5dae2223"
    assert file_fingerprint(path) == fingerprint(b"abc") == hashlib.sha256(b"\3\0\0\0\0\0\0\0abc").hexdigest()[:32]


@pytest.mark.parametrize("word", ["süd", "Küche", "café", "baño", "entrée", "forêt", "kök", "Größe", "комната"])
def test_one_word_among_ascii_is_read_in_its_own_code_page(tmp_path, word):
    text = (ROOT / "models" / "keydoor.json").read_text(encoding="utf-8").replace("r0c0", word)
    assert read_text(saved(tmp_path, "m.json", text.encode("cp1251" if word == "комната" else "cp1252"))) == text
