"""Headers and ini files of the kinds that have crashed the `sources` fuzz target."""

import pytest

from tests.support import refused, run, write


@pytest.mark.parametrize(
    "text",
    [
        "USTRUCT() struct FA {\nUPROPERTY() FA Inner; };",
        "USTRUCT() struct FA : FB {};\nUSTRUCT() struct FB { UPROPERTY() FA Inner; };",
    ],
)
def test_a_struct_that_contains_itself_is_refused(tmp_path, text):
    result = run("schema", "generate", write(tmp_path / "A.h", text))
    refused(result, "A.h: line 2", "FA contains itself through Inner")
