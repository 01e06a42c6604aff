"""`ctrun bisect` on ports of the demo codec, built with the host's compiler."""

import json
import shlex
import shutil
import subprocess

import pytest

from tests.lab.tools import require
from tests.project import write_script
from tests.source_project import edit, use_source

LOSSY, PLAIN, ENCODED = "demo16_6400.f06.OUT", "demo16_6400.OUT", "enc/*demo16_6400.COD"
OVERLAP = "        overlap[n] = sum[size + n] * window(size + n, size);\n"
CLIP = "lrintf(fmaxf(-32768, fminf(32767, sample)))"


@pytest.fixture
def project(project):
    project.port = project.folder / "port"
    return use_source(project)


def bisect(project, case, *options, code=0):
    run = project.ctrun("bisect", case, "--json", *options)
    assert run.code == code, run
    return json.loads(run.stdout)


def in_both(project, file, old, new):
    for tree in ("reference", "port"):
        edit(project.folder / tree / file, old, new)


def add_to_both(project, file, text):
    for tree in ("reference", "port"):
        (project.folder / tree / file).write_text(text)


def line_of(project, file, text):
    before, found, _ = (project.port / file).read_text().partition(text)
    assert found
    return f"{file}:{before.count(chr(10)) + 1}"


def harmless_edits(port):
    for path in port.glob("*.[ch]"):
        text = path.read_text().replace("BAND_BINS", "BINS").replace("step_size", "port_step")
        text = text.replace("position", "at").replace("k++", "++k")
        path.write_text(f"/* Ported. */\n\n{text}")
    edit(port / "decoder.c", "int value = 0;", "volatile int value = 0;")
    edit(port / "decoder.c", "    while (width--)", "    for (; width > 0; width--)")
    edit(port / "codec.c", "return rate * 20;", "return rate * 1000 / 50;")
    edit(port / "codec.h", "uint16_t sync, length,", "uint16_t sync,\n        length,")


def test_one_token_in_a_static_function_among_harmless_edits(project):
    harmless_edits(project.port)
    assert "no difference" in bisect(project, PLAIN)["statement"]
    edit(project.port / "decoder.c", "band * BINS + k] =", "band * BINS + k / 7 * 7] =")
    answer = bisect(project, PLAIN)
    assert (answer["files"], answer["functions"]) == (["decoder.c"], ["update_spectrum"])
    assert answer["lines"] == [line_of(project, "decoder.c", "k / 7")]

    text = project.ctrun("bisect", PLAIN).stdout
    assert f"{answer['lines'][0]}  in update_spectrum" in text
    assert "Checked on the whole input" in text
    (added,) = (line for line in text.splitlines() if line.startswith("+ "))
    assert "k / 7" in added


def test_the_patch_takes_back_several_culprits_and_nothing_else(project):
    harmless_edits(project.port)
    edit(project.port / "decoder.c", "0.75f", "0.7f")
    edit(project.port / "decoder.c", CLIP, CLIP.replace("lrintf", "truncf"))
    edit(project.port / "codec.c", "/ 4.0f", "/ 4.01f")
    expected = [
        line_of(project, "codec.c", "4.01f"),
        *(line_of(project, "decoder.c", text) for text in ("0.7f", "truncf")),
    ]
    for path in project.port.glob("*.[ch]"):  # as editors on Windows leave them
        saved = path.read_bytes().replace(b"\n", b"\r\n").replace(b"0.7f\r", b"0.7f /* \xe4 */")
        path.write_bytes(b"\xef\xbb\xbf" + saved)
    answer = bisect(project, LOSSY, "--patch=guilty.patch")
    assert answer["lines"] == expected
    command = [require("git"), "apply", "--reverse", "../guilty.patch"]
    subprocess.run(command, cwd=project.port, check=True)
    assert "port_step" in (project.port / "codec.c").read_text(errors="replace")
    assert "no difference" in bisect(project, LOSSY)["statement"]


def test_a_constant_in_a_header_is_named_as_that_line(project):
    in_both(project, "codec.h", "enum {", "#define HALF 0.5f\nenum {")
    in_both(project, "codec.c", "(n + 0.5f)", "(n + HALF)")
    in_both(project, "encoder.c", "sum * 2 / size", "sum / HALF / size")
    harmless_edits(project.port)
    line = edit(project.port / "codec.h", "HALF 0.5f", "HALF 0.51f")
    answer = bisect(project, ENCODED)
    assert (answer["files"], answer["lines"]) == (["codec.h"], [f"codec.h:{line}"])
    assert answer["places"] == [{"file": "codec.h", "name": "HALF", "lines": [line]}]


def test_a_removed_statement_and_a_table(project):
    in_both(
        project, "codec.c", "float step_size", "const float gain[] = {\n1,\n1};\nfloat step_size"
    )
    in_both(project, "codec.c", "return ldexpf", "return gain[scale % 2] * ldexpf")
    table = edit(project.port / "codec.c", "1};", "2};")
    removed = edit(project.port / "decoder.c", "    memset(sum, 0, sizeof sum);\n", "")
    answer = bisect(project, PLAIN)
    assert answer["lines"] == [f"codec.c:{table}", f"decoder.c:{removed}"]
    assert answer["functions"] == ["gain", "decode"]


@pytest.mark.parametrize("change", ["struct", "signature"])
def test_objects_that_disagree_do_not_make_a_harmless_edit_guilty(project, change):
    struct = "typedef struct {\n    int bits;\n    int size;\n} Shape;\nint bands(Shape *shape);\n"
    in_both(project, "codec.h", "int is_option", f"{struct}int is_option")
    body = "int bands(Shape *shape) { return band_count(shape->bits, shape->size); }\n"
    in_both(project, "codec.c", "int is_option", f"{body}int is_option")
    call = "bands(&(Shape){.bits = frame->length, .size = size})"
    in_both(project, "decoder.c", "band_count(frame->length, size)", call)
    if change == "struct":
        edit(project.port / "codec.h", "    int bits;", "    int spare;\n    int bits;")
    else:
        for file in ("codec.h", "codec.c"):
            edit(project.port / file, "step_size(int scale)", "step_size(int spare, int scale)")
        for path in (project.port / "decoder.c", project.port / "encoder.c"):
            path.write_text(path.read_text().replace("step_size(", "step_size(0, "))
    for file, old, new in (("codec.c", "(n + 0.5f)", "(n + 0.6f)"), ("decoder.c", "0.75f", "0.7f")):
        line = edit(project.port / file, old, new)
        answer = bisect(project, LOSSY)
        assert (answer["lines"], answer["complete"]) == ([f"{file}:{line}"], True), answer
        edit(project.port / file, new, old)


def test_a_crash_is_bisected_like_a_difference(project):
    harmless_edits(project.port)
    line = edit(project.port / "decoder.c", "row && n <", "n <")
    assert bisect(project, LOSSY)["lines"] == [f"decoder.c:{line}"]


def test_one_culprit_among_many_files_takes_few_links(project):
    stages = [f"stage{number}" for number in range(32)]
    for name in stages:
        add_to_both(project, f"{name}.c", f"float {name}(float x)\n{{\n    return x;\n}}\n")
        edit(project.port / f"{name}.c", "return x", "volatile float y = x;\n    return y")
    prototypes = "".join(f"float {name}(float);" for name in stages)
    in_both(project, "decoder.c", "static int take", f"{prototypes}\nstatic int take")
    in_both(project, "decoder.c", "32767, sample", f"32767, {'('.join(stages)}(sample{')' * 32}")
    in_both(project, "Makefile", "decoder.o", f"decoder.o {'.o '.join(stages)}.o")
    edit(project.port / "stage20.c", "y = x", "y = x + 1")
    answer = bisect(project, PLAIN)
    assert answer["lines"] == ["stage20.c:3", "stage20.c:4"]
    assert answer["links"] <= 12


@pytest.mark.parametrize(
    "rules",
    [
        "all:\n\tcc encoder.c codec.c -lm -o demo_cod\n\tcc -o demo_dec decoder.c codec.c -lm\n",
        "all:\n\tmkdir out\n\tcd out && cc -c ../*.c && ar rcs libcodec.a codec.o\n"
        "\techo out/decoder.o -Lout -lcodec >list\n\tcc @list -lm -o out/dec\n"
        "\tcp out/dec demo_dec\n\tcc out/encoder.o out/libcodec.a -lm -o demo_cod\n",
    ],
    ids=["in one step", "through a library"],
)
def test_other_ways_to_build(project, rules):
    add_to_both(project, "Makefile", rules)
    line = edit(project.port / "codec.c", "(n + 0.5f)", "(n + 0.6f)")
    assert bisect(project, PLAIN)["lines"] == [f"codec.c:{line}"]


def test_a_fault_in_an_added_file_is_not_called_found(project):
    (project.port / "dsp.c").write_text("float dsp_clip(float x) { return x > 99 ? 99 : x; }\n")
    edit(project.port / "Makefile", "decoder.o", "decoder.o dsp.o")
    edit(project.port / "codec.h", "float window", "float dsp_clip(float x);\nfloat window")
    line = edit(project.port / "decoder.c", "fminf(32767, sample)", "dsp_clip(sample)")
    answer = bisect(project, PLAIN, code=4)
    assert answer["lines"] == [f"decoder.c:{line}"]
    assert answer["notes"][0] == "Only the IUT has 1 file: dsp.c."
    assert "The fault may be in that file" in answer["notes"][-1]


def test_merged_files_are_named_and_not_guessed_at(project):
    edit(project.port / "codec.c", "(n + 0.5f)", "(n + 0.6f)")
    merged = "".join((project.port / name).read_text() for name in ("codec.c", "decoder.c"))
    (project.port / "one.c").write_text(merged)
    edit(project.port / "Makefile", "decoder.o codec.o", "one.o")
    answer = bisect(project, PLAIN, code=4)
    assert (answer["files"], answer["functions"], answer["lines"]) == (["one.c"], [], [])
    assert "cannot look closer" in answer["notes"][-1]


def test_another_row_leads_to_the_static_function_that_rounds_otherwise(project):
    project.set("rows.other", compiler="cc", flags="-O1 -DROUNDING=2")
    answer = bisect(project, PLAIN, "--good", "other")
    assert (answer["files"], answer["functions"], answer["lines"]) == (["codec.c"], ["cosine"], [])
    assert "no difference" in bisect(project, PLAIN)["statement"]


def test_failure_looks_past_rounding(project):
    project.set("rows.other", compiler="cc", flags="-O2 -ffp-contract=off")
    project.set("rows.vendor", flags="-O2 -ffp-contract=off -DROUNDING=2 -DSEEDED_BUG")
    assert bisect(project, LOSSY, "--good=other")["functions"] == ["cosine", "update_spectrum"]
    answer = bisect(project, LOSSY, "--good=other", "--failure")
    assert (answer["files"], answer["functions"]) == (["decoder.c"], ["update_spectrum"])
    assert bisect(project, ENCODED, "--good=other", "--failure")["functions"] == ["encode_band"]
    assert "no failure" in bisect(project, PLAIN, "--good=other", "--failure")["statement"]
    project.set("rows.other", flags="-O1 -DSEEDED_BUG")
    answer = bisect(project, LOSSY, "--good=other", "--failure", code=4)
    assert "The good build fails this case too" in answer["notes"][0]


def test_a_difference_from_the_link_is_blamed_on_no_file(project):
    add_to_both(project, "wrap.c", "float __wrap_sinf(float x) { return x / 2; }\n")
    for main in ("encoder.o", "decoder.o"):
        in_both(project, "Makefile", main, f"{main} wrap.o")
    project.set("rows.other", compiler="cc", flags="-O2 -ffp-contract=off")
    project.set("rows.vendor", link_flags="-Wl,--wrap=sinf")
    answer = bisect(project, PLAIN, "--good=other", code=4)
    assert answer["files"] == []
    assert "The link alone causes a difference" in answer["notes"][0]


def test_objects_of_two_machines_are_not_mixed(project):
    project.set("rows.arm", compiler=require("aarch64-linux-gnu-gcc"), flags="-O0")
    answer = bisect(project, PLAIN, "--good=arm", code=4)
    assert "cannot be mixed" in answer["notes"][0]


def test_what_bisect_cannot_start_with(project):
    (run := project.ctrun("bisect", "no-such")).refused("no-such must match one case")
    assert "building" not in run.stderr
    project.ctrun("bisect", "*.OUT").refused("must match one case", "such as")
    project.ctrun("bisect", PLAIN, "--good=vendr").refused("--good: there is no row", "vendor")
    project.ctrun("bisect", PLAIN, "--suite=cae").refused("needs a suite of test vectors")
    project.ctrun("--target=local", "--target=vendor", "bisect", PLAIN).refused("one --target")
    project.ctrun("bisect", PLAIN, "--good=vendor").refused("the IUT itself", "another row")
    project.set("evs", reference_source="port")
    project.ctrun("bisect", PLAIN).refused("the IUT itself", "evs.reference_source")
    project.set("evs", reference_source=None)
    project.ctrun("bisect", PLAIN).refused("evs.reference_source is missing")
    project.set("implementation", source=None, build=None)
    project.use_build("optimised")
    project.ctrun("bisect", PLAIN).refused("needs the IUT's source")


def test_it_runs_on_a_board_and_a_lab_fault_blames_no_line(project, openssh):
    project.set("targets.board", **openssh.settings())
    line = edit(project.port / "decoder.c", "0.75f", "0.7f")
    assert bisect(project, LOSSY, "--target=board")["lines"] == [f"decoder.c:{line}"]
    launcher = write_script(project.folder / "run.sh", "echo no licence >&2; exit 127")
    project.set("targets.board", launcher=shlex.quote(str(launcher)))
    run = project.ctrun("bisect", LOSSY, "--target=board")
    assert (run.code, run.stdout, "no licence" in run.stderr) == (3, "", True), run


def test_an_extra_case_leads_to_a_wrap_around(project):
    project.set("implementation", encoder=None)
    line = edit(project.port / "decoder.c", CLIP, "lrintf(sample)")
    assert "no difference" in bisect(project, PLAIN)["statement"]
    run = project.ctrun("evs", "--twin", "--extra=1", "--test=dec", "-k", "extra/*")
    case = run.target["twin"]["summary"][-1].partition("ctrun bisect ")[2]
    assert bisect(project, case)["lines"] == [f"decoder.c:{line}"]
    project.ctrun("bisect", case, "--failure").refused("Leave out --failure")


def test_code_behind_a_new_switch_is_named_and_not_the_switch(project):
    edit(project.port / "codec.h", "#include <stdio.h>", "#include <stdio.h>\n#define MY_DSP")
    for old, new in (("    int value = 0;\n", "    long value = 0;\n"), (OVERLAP, "")):
        line = edit(project.port / "decoder.c", old, f"#ifdef MY_DSP\n{new}#else\n{old}#endif\n")
    answer = bisect(project, PLAIN)
    assert (answer["functions"], answer["lines"][0]) == (["decode"], f"decoder.c:{line}")


@pytest.mark.parametrize("place", ["dsp.h", "decoder.c:15"])
def test_a_fault_in_a_new_function_is_not_called_found(project, place):
    function = "static float dsp_clip(float x) { return x > 99 ? 99 : x; }\n"
    (project.port / "dsp.h").write_text(function)
    new = '#include "dsp.h"\n' if place == "dsp.h" else function
    edit(project.port / "decoder.c", "static int take", f"{new}static int take")
    edit(project.port / "decoder.c", "fminf(32767, sample)", "dsp_clip(sample)")
    assert place in bisect(project, PLAIN, code=4)["notes"][-1]


def test_moved_files_are_matched_despite_a_spare_copy(project):
    for folder in ("src", "old"):
        (project.port / folder).mkdir()
        shutil.copy(project.port / "codec.c", project.port / folder)
    (project.port / "codec.c").unlink()
    edit(project.port / "Makefile", "CFLAGS = ", "VPATH = src\nCFLAGS = -I. ")
    line = edit(project.port / "src/codec.c", "(n + 0.5f)", "(n + 0.6f)")
    assert bisect(project, PLAIN)["lines"] == [f"src/codec.c:{line}"]


def test_one_fault_of_a_launcher_makes_no_line_guilty(project):
    harmless_edits(project.port)
    body = 'case "$*" in *.COD*) echo >>"$0.runs"; [ "$(wc -l <"$0.runs")" != 3 ] || '
    body += '{ echo licence server busy; exit 1; };; esac; exec "$@"'
    launcher = shlex.quote(str(write_script(project.folder / "sim", body)))
    project.set("targets.sim", kind="local", launcher=launcher)
    run = project.ctrun("bisect", PLAIN, "--target=sim")
    assert (run.code in (3, 4), "decoder.c" in run.stdout) == (True, False), run
    assert "licence server busy" in run.stdout + run.stderr


def test_a_compiler_that_stops_working_is_quoted(project):
    edit(project.port / "decoder.c", "0.75f", "0.7f")
    body = 'case "$*" in *"-c -o "*.ctrun*) echo error: no licence; exit 1;; esac; exec cc "$@"'
    write_script(project.folder / "my-cc", body)
    project.set("rows.vendor", compiler="./my-cc")
    answer = bisect(project, LOSSY, code=4)
    assert (answer["files"], "no licence" in answer["notes"][-1]) == ([], True)


def test_a_good_build_that_varies_is_no_measure(project):
    noise = "int getpid(void); samples[0] = (int16_t)getpid();"
    in_both(project, "decoder.c", "    fwrite(samples", f"{noise} fwrite(samples")
    assert "The good build's output varies" in bisect(project, PLAIN, code=4)["notes"][0]


def test_a_crash_does_not_hide_a_large_failure_as_rounding(project):
    lines = [
        edit(project.port / "encoder.c", "sum * 2 / size", "sum * 0.01f / size"),
        edit(project.port / "encoder.c", "int position = 0;", "int position = 0; abort();"),
    ]
    assert bisect(project, ENCODED, "--failure")["lines"] == [f"encoder.c:{n}" for n in lines]
