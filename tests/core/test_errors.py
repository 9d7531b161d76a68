import pytest

from spreadcast import InputError
from spreadcast.core.errors import on_the_command_line


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("Give --time-format day-first.", 'Give time_format="day-first".'),
        ("Replace it with --force, or --as-of.", "Replace it with force=True, or as_of."),
        ("The run's id '--top' in a/--b.csv is odd.", "The run's id '--top' in a/--b.csv is odd."),
        ("Run: spreadcast ingest EVENTS --out x", "Run: spreadcast ingest EVENTS --out x"),
    ],
)
def test_messages_are_in_the_callers_words(written, in_python):
    assert str(InputError(written)) == in_python
    with on_the_command_line():
        assert str(InputError(written)) == written
