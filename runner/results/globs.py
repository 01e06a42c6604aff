"""What -k selects."""

from fnmatch import fnmatchcase


def matches(case_id: str, glob: str) -> bool:
    """The whole id or what follows its first slash, in any letter case."""
    pattern, case_id = glob.casefold(), case_id.casefold()
    names = (case_id, case_id.partition("/")[2])
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)
