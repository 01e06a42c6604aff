"""Reading, comparing and cutting C files."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctrun.runner.vectors.bisect.c_text.edits import edits_of, undo
from ctrun.runner.vectors.bisect.c_text.macro_reach import changed_macros, reaches
from ctrun.runner.vectors.bisect.c_text.patch import patch_of
from ctrun.runner.vectors.bisect.c_text.renames import renamed, renames_in
from ctrun.runner.vectors.bisect.c_text.source import CSource, source_text
from ctrun.runner.vectors.bisect.c_text.split import half_of, movable_names
from tests.lab.tools import require

TEXT = r"""#include <stdio.h>
#define SCALE(x) \
    ((x) * GAIN) /* a } in a comment */
#define GAIN 3
typedef struct { int count, level; } State;
enum { FIRST = 1, SECOND };
extern int shared;
static int twice(int value);
static const short steps[] = {1, 2, 4};
const char *names[] = {"};", "b"};
static int calls = 1, spare;
static int (*hook)(int) = twice;

static inline int twice(int value) { return calls++ ? 2 * value : '}'; }

__attribute__((noinline)) int
next(State *state)
{
    int level = state->level, i;
#ifdef FAST
    for (i = 0; i < 1; i++) {
#else
    for (i = 0; i < 3; i++) {
#endif
        level += hook(steps[i]);
    }
    return SCALE(level) + state->count + SECOND;
}

int main(void)
{
    State state = {5, 7};
    int result = next(&state);
    printf("%d %d %s", result, calls + spare, names[0]);
    return 0;
}
"""
SOURCE = CSource(TEXT)
MACROS = ["#define GAIN 4\n#define NEW 1", "\n#define SCALE(x) x\n"]


def words(text):
    return [token.text for token in CSource(text).tokens]


def edits_after_renames(text):
    port = CSource(text)
    original = renamed(SOURCE, port, [*renames_in(SOURCE, port)])
    edits = edits_of("a.c", original, port)
    return [(edit.original.strip(), text[edit.start : edit.end].strip()) for edit in edits]


def test_the_definitions_of_a_file():
    found = [(each.kind, *each.names) for each in SOURCE.definitions]
    assert found[:3] == [("macro", "SCALE"), ("macro", "GAIN"), ("declaration", "State")]
    assert found[4:] == [
        *(("declaration", "shared"), ("prototype", "twice"), ("variable", "steps")),
        *(("variable", "names"), ("variable", "calls", "spare"), ("variable", "hook")),
        *(("function", "twice"), ("function", "next"), ("function", "main")),
    ]
    assert SOURCE.exported == {"names", "next", "main"}


def test_comments_and_layout_are_no_edits():
    assert edits_after_renames(TEXT.replace(", ", " /* ; */ ,\n\n").replace("   ", "\t")) == []


def test_a_changed_macro_and_its_new_neighbour_are_two_edits():
    edits = edits_after_renames(TEXT.replace("#define GAIN 3", MACROS[0]))
    assert edits == [("#define GAIN 3", "#define GAIN 4"), ("", "#define NEW 1")]


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(SOURCE.tokens),
            st.sampled_from(
                ["", "x", "+", "1.5f", "{", "} ;", "\n#if A\n", "// gone\n", "(a, b)", *MACROS]
            ),
        ),
        max_size=6,
        unique_by=lambda change: change[0],
    )
)
def test_undoing_all_edits_gives_the_original_code(changes):
    text = TEXT
    for token, new in sorted(changes, key=lambda change: -change[0].start):
        text = text[: token.start] + new + text[token.end :]
    assert words(undo(text, edits_of("a.c", SOURCE, CSource(text)))) == words(TEXT)


@pytest.mark.parametrize(
    "name", ["GAIN", "SCALE", "State", "SECOND", "count", "steps", "twice", "result", "value"]
)
def test_a_new_name_is_no_edit(name):
    text = TEXT.replace(name, "other").replace("2 *", "4 *")
    assert edits_after_renames(text) == [("2", "4")]


def test_a_local_name_is_renamed_apart_from_a_field():
    text = TEXT.replace("int level =", "int sum =").replace("level +=", "sum -=")
    assert edits_after_renames(text.replace("(level)", "(sum)")) == [("+=", "-=")]


@pytest.mark.parametrize(
    ("old", "new"), [("+ SECOND", "+ FIRST"), ("printf", "wprintf"), ("->count", "->level")]
)
def test_the_use_of_another_name_is_an_edit(old, new):
    assert len(edits_after_renames(TEXT.replace(old, new))) == 1


@pytest.mark.parametrize("moved", [["twice"], ["calls"], ["hook", "names"], ["next", "main"], []])
def test_the_two_halves_of_a_file_make_the_same_program(tmp_path, moved):
    for name, kept in (("a.c", moved), ("b.c", set(movable_names(SOURCE)) - set(moved))):
        (tmp_path / name).write_text(half_of(SOURCE, kept))
    subprocess.run([require("cc"), "a.c", "b.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]) == b"70 4 };"


@pytest.mark.parametrize(
    ("header", "code", "is_reached"),
    [
        ("", "x = SIZE;", True),
        ("#define A (B + 1)\n#define B SIZE", "x = A;", True),
        ("#define A (B + 1)\n#define B SIZE", "x = 1;", False),
        ("#define A \\\n  SIZE", "x = A;", True),
        ("extern int table[SIZE];", "x = sizeof table;", True),
        ("extern int table[SIZE]; void f(int a[SIZE]);", "x = 1;", False),
        ("struct s { int a[SIZE]; };", "x = 1;", True),
        ("#if SIZE > 1\n#define A 1\n#endif", "x = 1;", True),
        ("#define JOIN(a, b) a ## b", "x = JOIN(SI, ZE);", True),
    ],
)
def test_which_files_a_macro_reaches(header, code, is_reached):
    assert reaches({"SIZE"}, code, [CSource(f"#define SIZE 2\n{header}\n")]) == is_reached


@pytest.mark.parametrize(
    ("old", "new", "macros"),
    [("GAIN 3", "GAIN 4", {"GAIN"}), ("GAIN 3", "GAIN 3\n#pragma a", None), ("= 1,", "= 2,", None)],
)
def test_which_edits_change_only_macros(old, new, macros):
    port = CSource(TEXT.replace(old, new, 1))
    (edit,) = edits_of("a.c", SOURCE, port)
    assert changed_macros(edit, port) == macros


@pytest.mark.parametrize(
    "text",
    [
        "float first(n, size)\nint n;\nint size;\n{ return n; }",
        "int first(int a) {\n#ifdef A\nreturn a; }\n#else\nreturn 2 * a; }\n#endif",
        "void first(int a) {\n#if 0\nif (a) {\n#endif\n}",
        "void first(int a) DSP_SECTION(fast) { }",
        "void first(int a) FAST { }",
        "const int first[4] ALIGN16 = {1};",
    ],
)
def test_unusual_definitions_have_the_right_names(text):
    found = CSource(f"{text}\nint second(void) {{ return 0; }}\n").definitions
    assert [*dict.fromkeys(each.names for each in found)] == [("first",), ("second",)]


def test_one_entry_of_a_large_table_in_another_layout():
    def table(values, width):
        rows = (", ".join(values[n : n + width]) for n in range(0, len(values), width))
        return CSource("int table[] = {\n" + ",\n".join(rows) + "};\n")

    values = [*map(str, range(3000))]
    port = table([*values[:1800], "-1800", *values[1801:]], 6)
    assert [edit.lines for edit in edits_of("a.c", table(values, 8), port)] == [range(302, 303)]


@pytest.mark.parametrize("tool", [["git", "apply", "-R"], ["patch", "-R", "-p1", "--binary"]])
def test_a_patch_applies_to_the_file_as_it_was_saved(tmp_path, tool):
    saved = b"\xef\xbb\xbfint a;\r\nint b = 2; /* \xe4 */\r\nint c;\nint d;"
    (path := tmp_path / "my file.c").write_bytes(saved)
    sources = (CSource(source_text(each)) for each in (saved.replace(b"2", b"1"), saved))
    patch = patch_of(path.name, saved, edits_of(path.name, *sources))
    command = [require(tool[0]), *tool[1:]]
    subprocess.run(command, input=patch.encode(errors="surrogateescape"), cwd=tmp_path, check=True)
    assert path.read_bytes() == saved.replace(b"2", b"1")
