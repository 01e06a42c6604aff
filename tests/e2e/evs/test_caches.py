"""What a run keeps for the next one saves work, and changes no result."""

import shutil

import pytest

from ctrun.runner.results.stored import plot_data_path

CASES = ("-k", "enc/demo16_6400.COD", "-k", "dec/demo16_6400.OUT")
OF_THE_MOMENT = ("seconds", "cpu_seconds", "peak_kib")


@pytest.fixture
def cache(project, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home := tmp_path_factory.mktemp("cache")))
    project.use_build("fused")
    return home / "ctrun"


def run(project):
    """The results with their plot data, and how often the reference decoder ran."""
    done = project.ctrun("-v", "evs", *CASES)
    cases = {id: case | dict.fromkeys(OF_THE_MOMENT) for id, case in done.cases.items()}
    plots = [
        p.read_bytes() for id in cases if (p := plot_data_path(done.folder, "local", id)).exists()
    ]
    calls = [x for x in done.stderr.splitlines() if "references:" in x and "job started" in x]
    return cases, plots, len(calls)


def test_a_cached_run_gives_the_same_results_with_less_work(project, cache):
    cases, plots, calls = run(project)
    assert [case["verdict"] for case in cases.values()] == ["pass", "pass"]
    assert (len(plots), calls > 2) == (2, True)
    assert run(project) == (cases, plots, 1)
    shutil.rmtree(cache / "judged")
    assert run(project) == (cases, plots, 2)
    (excitation,) = cache.glob("excitations/*")
    for path in (*cache.glob("judged/*"), *cache.glob("decoded/*"), excitation):
        path.write_bytes(path.read_bytes()[:-9] + b"123456789")
    assert run(project) == (cases, plots, calls)


def test_a_cached_pass_holds_for_nothing_else(project, cache):
    _, _, calls = run(project)
    project.set("evs", corridor=None)
    assert {case["verdict"] for case in run(project)[0].values()} == {"incomplete"}

    project.set("evs", corridor="corridor")
    project.wrap("decoder", 'codec "$@"; tr "\\0" "\\77" <"$out" >x; mv x "$out"', "fused")
    other = shutil.copy(project.folder / "builds/reference/demo_dec", project.folder / "other")
    with open(other, "ab") as program:
        program.write(b"another hash")
    project.set("evs", reference_decoder="other")
    cases, _, new_calls = run(project)
    assert (cases["dec/demo16_6400.OUT"]["verdict"], new_calls) == ("fail", calls)


def test_a_failing_encoder_is_measured_again(project, cache):
    project.use_build("buggy")
    assert project.ctrun("evs", "--test=enc").verdicts >= {"fail"}
    assert not [path for path in cache.glob("judged/*") if b'"fail"' in path.read_bytes()]


def test_audio_that_the_package_lacks_is_kept_but_not_from_a_script(project, cache):
    for script in (project.folder / "testvec").rglob("Readme_*_dec.txt"):
        lines = script.read_text().splitlines(keepends=True)
        script.write_text("".join(line for line in lines if "demo16_6400.OUT" not in line))
    arguments = ("evs", *CASES[:2])
    project.wrap("decoder", 'codec "$@"', table="evs", key="reference_decoder")
    (uncached,) = project.ctrun(*arguments).cases.values()
    assert not list(cache.glob("[dj]*/*"))
    project.set("evs", reference_decoder="builds/reference/demo_dec")
    project.ctrun(*arguments)
    assert max(path.stat().st_size for path in cache.glob("decoded/*")) > 10000
    shutil.rmtree(cache / "judged")
    (cached,) = project.ctrun(*arguments).cases.values()
    assert (cached["verdict"], cached["figures"]) == ("pass", uncached["figures"])
