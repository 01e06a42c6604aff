"""An IUT that misbehaves never passes, and never stops the other cases."""

from xml.etree import ElementTree

import pytest


def misbehave(project, role, body, victim):
    project.wrap(role, f'[ "$out" = {victim} ] || {{ codec "$@"; exit; }}\n{body}')


def why_one_decoder_case_fails(project, body):
    misbehave(project, "decoder", body, "demo16_6400.OUT")
    run = project.ctrun("evs", "--test", "dec")
    victim = run.cases["dec/demo16_6400.OUT"]
    assert (run.code, victim["verdict"]) == (1, "fail")
    assert sum(case["verdict"] == "bit-exact" for case in run.cases.values()) == 6
    return victim["reason"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('codec "$@"; kill -SEGV $$', "crashed with SIGSEGV"),
        ('codec "$@"; exit 255', "exited with status 255"),
        ("true", "is missing"),
        (': >"$out"', "is empty"),
        ('codec "$@"; truncate -s -640 "$out"', "too short: 23,680 samples, not 24,000"),
        ('codec "$@"; truncate -s -1 "$out"', "too short: 47,999 bytes"),
        ('codec "$@"; truncate -s +2 "$out"', "too long"),
        ('exec cat /dev/zero >"$out"', "wrote without end"),
        ('truncate -s 48000 "$out"', "outside the corridor"),
        ('ln -s "$here/testvec/testv/decoded/wb/$out" "$out"', "is missing"),
    ],
)
def test_a_bad_decoder(project, body, reason):
    assert reason in why_one_decoder_case_fails(project, body)


@pytest.mark.parametrize("body", ['codec "$@"; sleep 999', "yes"])
def test_a_decoder_that_hangs(project, body):
    project.set("targets.local", timeout=3)
    assert "hung" in why_one_decoder_case_fails(project, body)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ('truncate -s -2564 "$out"', "too short: 74 frames, not 75"),
        ('truncate -s -2 "$out"', "frame 74 is cut short"),
        ('printf "!k\\0\\0" >>"$out"', "too long: 76 frames"),
        ('printf XX | dd of="$out" bs=1 seek=2564 conv=notrunc', "frame 1 has no valid header"),
        ('printf "\\1" | dd of="$out" bs=1 seek=2562 conv=notrunc', "other than 0x007F"),
        (
            'truncate -s -2564 "$out"; printf "!k\\0\\13" >>"$out"; '
            'for i in $(seq 2816); do printf "\\177\\0"; done >>"$out"',
            "the reference decoder cannot decode it",
        ),
    ],
)
def test_a_bad_bitstream(project, damage, reason):
    project.wrap("encoder", f'codec "$@"; {damage}')
    run = project.ctrun("evs", "-k", "enc/demo16_6400.COD")
    assert run.code == 1
    assert reason in run.cases["enc/demo16_6400.COD"]["reason"]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ("sed -i 's/;/ ; /g; s/$/\\r\\n/' \"$2\"", 0),
        ("sed -i '3s/;/;1/' \"$2\"", 1),
        ("sed -i '$d' \"$2\"", 1),
        ('rm "$2"', 1),
    ],
)
def test_a_trace_must_match_white_space_aside(project, edit, code):
    project.wrap("decoder", f'codec "$@"; {edit}')
    assert project.ctrun("evs", "--test", "jbm").code == code


@pytest.mark.fast
def test_an_earlier_runs_output_never_counts(project):
    assert project.ctrun("evs", "--test", "dec", "--keep-all").code == 0
    project.wrap("decoder", "true")
    run = project.ctrun("evs", "--test", "dec", "--keep-all", "--resume")
    assert run.verdicts == {"fail"}
    assert list((run.folder / "outputs/local").iterdir()) == []


@pytest.mark.fast
def test_a_failure_is_not_retried_into_a_pass(project):
    project.wrap("decoder", 'mkdir "$here/once" && exit 1; codec "$@"')
    command = ("evs", "-k", "dec/demo8*")
    assert [project.ctrun(*command).code, project.ctrun(*command, "--resume").code] == [1, 1]


def test_the_iut_cannot_change_the_package(project):
    project.wrap("decoder", 'codec "$@"; chmod u+w "$2"; echo spoilt >"$2"')
    assert [project.ctrun("evs", "--test", "dec").code for _ in range(2)] == [0, 0]


def test_what_it_prints_stays_text(project):
    project.wrap("decoder", r"printf '\033[2J[bold]</failure>&\0\377 :smile:'; exit 1")
    run = project.ctrun("evs", "-k", "dec/demo8*")
    shown = "\\x1b[2J[bold]</failure>&\\x00\ufffd :smile:"
    assert shown in run.stdout
    assert shown in ElementTree.parse(run.folder / "junit.xml").find(".//failure").text
