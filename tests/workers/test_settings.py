from pathlib import Path

import pytest
from typer.testing import CliRunner

from engine.errors import SeqrecError
from workers import cli
from workers.reference import generated_files
from workers.settings import GROUPS, Settings


@pytest.fixture
def settings_for(monkeypatch, tmp_path):
    """The settings that a command gets."""
    seen = []

    def probe(settings: Settings) -> None:
        seen.append(settings)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(cli.COMMANDS, probe, set())

    def run(*flags, env=None):
        app = cli.build_app(["probe"])
        result = CliRunner().invoke(app, ["probe", *flags], env=env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return seen.pop()

    return run


def test_a_flag_beats_a_variable_which_beats_the_file(settings_for):
    assert settings_for().top_n == 10
    Path("seqrec.toml").write_text('top_n = 3\n[event_types.cart]\nstrength = 0.8\nhide = "P1D"\n')
    assert settings_for().top_n == 3
    assert settings_for().event_types["cart"].hide.days == 1
    assert settings_for(env={"SEQREC_TOP_N": "4"}).top_n == 4
    assert settings_for("--top-n", "5", env={"SEQREC_TOP_N": "4"}).top_n == 5


def test_a_child_process_gets_the_same_settings(settings_for):
    given = settings_for(
        *("--rating-scale", "-1:1.5", "--exact-neighbors", "--no-kafka-tls", "--data-dir", "a b"),
        *("--event-types", '{"milk": {"strength": 1, "hide": 3600}, "x": "ignore"}'),
        *("--kafka-username", "u", "--kafka-password", 'p"w', "--redis", "redis://:pw@h:1"),
    )
    assert settings_for(env=given.environment()) == given


def test_clients_follow_the_ports_of_up(settings_for):
    assert settings_for("--kafka-port", "1234").kafka == "127.0.0.1:1234"
    assert settings_for("--kafka-port", "1234", "--kafka", "there:1").kafka == "there:1"


def test_a_found_scale_yields_only_to_a_given_one(settings_for):
    assert settings_for().with_scale((0, 10)).rating_scale == (0, 10)
    assert settings_for("--rating-scale", "0:5").with_scale((0, 10)).rating_scale == (0, 5)


@pytest.mark.parametrize(
    ("flags", "file", "cause"),
    [
        (["--top-n", "many"], "", "--top-n: Input should be a valid integer"),
        (["--rating-scale", "5"], "", "--rating-scale: write the rating scale as LOW:HIGH"),
        (["--event-types", "view=3"], "", "--event-types takes JSON"),
        (["--key-prefix", "a b"], "", "--key-prefix"),
        (["--kafka-password", "s3cret"], "", "give both --kafka-username and --kafka-password"),
        (["--items-topic", "ratings"], "", "four different names"),
        (["--config", "absent.toml"], "", "Cannot read the settings in absent.toml"),
        ([], "topn = 3", "no such setting as topn"),
        ([], "top_n = ", "Cannot read the settings in seqrec.toml"),
    ],
)
def test_a_bad_setting_is_named(settings_for, flags, file, cause):
    Path("seqrec.toml").write_text(file)
    with pytest.raises(SeqrecError, match=cause) as raised:
        settings_for(*flags)
    assert "s3cret" not in str(raised.value)


def test_every_setting_is_described_and_in_a_group():
    grouped = {name for config in GROUPS.values() for name in config.model_fields}
    assert grouped == Settings.model_fields.keys()
    assert all(field.description for field in Settings.model_fields.values())


def test_the_generated_docs_are_current():
    docs = Path(__file__).parents[2] / "docs"
    for name, text in generated_files().items():
        assert (docs / name).read_text() == text, "run `make docs`"
