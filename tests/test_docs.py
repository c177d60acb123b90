"""The docs are true: links lead somewhere, examples run, and the commands and settings that they name exist."""

import doctest
import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module

import msgpack
import pytest
from pydantic import BaseModel

from forehear import Settings
from forehear.config.preset import load_preset
from tests.conftest import ROOT
from tests.support.command import invoke
from tests.support.rig import AM, C, F, G, stop, write_midi

pytest_plugins = ["tests.support.rig"]

INDEX = ROOT / "docs/README.md"
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", *ROOT.glob("forehear/models/*.md")]
WITH_EXAMPLES = [path for path in sorted(ROOT.glob("forehear/**/*.py")) if ">>> " in path.read_text(encoding="utf-8")]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def fenced(page, language):
    return [text for kind, text in FENCED.findall(page.read_text("utf-8")) if kind == language]


def blocks(language, wanted=lambda text: True):
    """The manual's examples in that language, each named after its page."""
    return [pytest.param(text, id=page.stem) for page in MANUAL for text in fenced(page, language) if wanted(text)]


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def links(page):
    """The file and the heading that each link within the project names."""
    for path, heading in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, heading


def headings(page):
    """As GitHub spells them in a link."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    broken = [
        (page.name, target.name, heading)
        for page in PAGES
        for target, heading in links(page)
        if not target.exists() or (heading and heading not in headings(target))
    ]
    assert not broken


def test_the_index_lists_every_page():
    assert set(ROOT.glob("docs/**/*.md")) - {target for target, _ in links(INDEX)} == {INDEX}


def test_pages_that_the_code_names_exist():
    sources = [path for folder in ("forehear", "scripts", "examples") for path in ROOT.glob(f"{folder}/**/*.py")]
    named = {name for path in sources for name in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text("utf-8"))}
    assert not [name for name in named if not (ROOT / name).exists()]


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.stem)
def test_docstring_examples_are_true(path):
    failed, tried = doctest.testmod(import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)))
    assert tried and not failed


@pytest.mark.parametrize("text", blocks("python", lambda text: ">>> " in text))
def test_python_examples_print_what_is_shown(text):
    failed, tried = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "example", None, 0))
    assert tried and not failed


@pytest.mark.parametrize("text", blocks("python", lambda text: ">>> " not in text and "mqtt" not in text))
def test_python_scripts_run(text, tmp_path, monkeypatch):
    (tmp_path / "charts").mkdir()
    shutil.copy(ROOT / "examples/turnaround.txt", tmp_path / "charts")
    write_midi(tmp_path / "solo.mid", [(pitch,) for pitch in (60, 62, 64, 65, 67, 64) * 4])
    for day in ("monday", "friday"):
        write_midi(tmp_path / f"{day}.mid", [C, G, AM, F] * 10 + [C, F, C, G] * 6, each=2)
    tunes = [{"id": str(n), "pitch": [60, 62 + n, 64], "onset": [0, 24, 48], "dur": [24] * 3} for n in range(10)]
    (tmp_path / "tunes.jsonl").write_text("\n".join(map(json.dumps, tunes)))
    (tmp_path / "example.py").write_text(text, "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("text", blocks("python", lambda text: "mqtt" in text))
def test_the_subscriber_prints_an_event(text, mosquitto, heard):
    assert "port=1883" in text
    heard.publish("forehear/piano/event", msgpack.packb({"symbol": "G:7", "surprise": 1.5}), retain=True)
    command = [sys.executable, "-u", "-c", text.replace("port=1883", f"port={mosquitto.port}")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as subscriber:
        try:
            assert subscriber.stdout.readline() == "G:7 1.5\n"
        finally:
            stop(subscriber)


@pytest.mark.parametrize("text", blocks("toml"))
def test_settings_and_presets_are_accepted(text, tmp_path):
    tables = tomllib.loads(text)
    if "viewpoints" in tables:
        (tmp_path / "mine.toml").write_text(text, "utf-8")
        load_preset(str(tmp_path / "mine.toml"), tables["mode"])
    else:
        Settings.model_validate(tables)


def test_every_setting_is_in_the_reference():
    keys = []
    for name, field in Settings.model_fields.items():
        is_table = isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
        keys += [f"{name}.{key}" for key in field.annotation.model_fields] if is_table else [name]
    page = prose(ROOT / "docs/reference/settings.md")
    assert not [key for key in keys if f"`{key}`" not in page]


def test_commands_have_the_options_that_are_shown(capfd):
    lines = [line for page in MANUAL for text in fenced(page, "sh") for line in text.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("forehear ")]
    assert commands
    for _, name, *words in commands:
        invoke(name, "--help")
        known = re.findall(r"-[\w-]+", capfd.readouterr().out)
        assert not [word for word in words if word.startswith("-") and word not in known], name


def test_the_table_in_the_guide_is_what_analyze_prints(capfd):
    invoke("analyze", ROOT / "examples/turnaround.txt")
    printed = capfd.readouterr().out.splitlines()
    shown = fenced(ROOT / "docs/guides/files.md", "text")[0].splitlines()
    assert not [line for line in shown if line not in printed]


def test_the_tutorial_shows_what_the_demo_prints(forehear):
    demo = forehear("demo", "--speed", 20)
    assert demo.wait() == 0
    *shown, _ = fenced(ROOT / "docs/tutorials/watch-a-performance.md", "text")[0].splitlines()
    # Outside a terminal, labels get a line of their own.
    assert not [line for line in shown if line.partition("%")[0] not in demo.out]
