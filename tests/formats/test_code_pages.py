"""No code page is guessed: a snapshot is refused, and a header loses only its stray bytes."""

import json

import pytest

from tests.support import refused, run, write

WORDS = {
    "cp1251": "Привет мир",
    "cp1252": "Café",
    "gbk": "战场",
    "shift_jis": "表",
    "cp949": "전투",
}


@pytest.mark.parametrize(("encoding", "word"), WORDS.items())
def test_a_snapshot_needs_its_code_page_named(encoding, word, tmp_path):
    file = write(tmp_path / "in.json", f'{{"Name":"{word}"}}'.encode(encoding))
    refused(run("convert", file), "in.json", "byte", "--encoding")
    assert json.loads(run("convert", file, "--encoding", encoding).data) == {"Name": word}


@pytest.mark.parametrize(("encoding", "word"), WORDS.items())
def test_a_literal_with_stray_bytes_is_an_unknown_default(encoding, word, tmp_path):
    text = f"""USTRUCT() struct FTown {{
        // {word}
        UPROPERTY() FString Name = TEXT("{word}");
        UPROPERTY() FString Code = TEXT("a\\"b");
    }};"""
    header = write(tmp_path / "Town.h", text.encode(encoding))

    def defaults(*flags):
        """Return each member's default in the schema that is generated with these flags."""
        schema = json.loads(run("schema", "generate", header, *flags).data)
        members = schema["$defs"]["FTown"]["properties"]
        return {name: member.get("default") for name, member in members.items()}

    assert defaults() == {"Name": None, "Code": 'a"b'}
    assert defaults("--encoding", encoding) == {"Name": word, "Code": 'a"b'}
