import pyarrow as pa
import pytest

from syncap.cli import main
from syncap.storage.rejects import read_rejects
from syncap.storage.tables import read_table, write_table
from syncap.syntax import annotate
from syncap.syntax.trees import read_tree, syntax_tokens

LONG = "a cat " * 5
ROWS = [
    ("train", "A cat (sees a dog."),
    ("train", "?!"),
    ("train", LONG),
    ("test", LONG),
    ("test", "a cat sees a dog"),
]


@pytest.fixture
def parse(toy_syntax, tmp_path):
    def parse(kind, rows=ROWS, known=(), name="out", work="work"):
        columns = [f"v{n}" for n in range(len(rows))], [r[0] for r in rows], [r[1] for r in rows]
        schema = pa.schema(dict.fromkeys(["clip_id", "split", "text"], pa.string()))
        write_table(pa.table(list(columns), schema=schema), source := tmp_path / "rows.parquet")
        options = {"device": "cpu", "work": tmp_path / work, "out": tmp_path / name}
        annotate.parse_table(source, "text", kind, settings=toy_syntax, known=known, **options)
        return read_table(tmp_path / name / source.name).to_pylist(), read_rejects(tmp_path / name)

    return parse


def test_a_long_reference_stays_whole_and_other_unfit_captions_are_rejected(parse):
    (first, long, last), rejects = parse("caption")
    tree = read_tree(first["tree"])
    assert first["tokens"] == tree.words() == ["a", "cat", "sees", "a", "dog"]
    assert (first["pos"], first["syntax_tokens"]) == (tree.tags(), syntax_tokens(tree))
    assert last["tree"] == first["tree"]
    assert (long["tokens"], long["tree"]) == (LONG.split(), None)
    assert [(reject.clip_id, reject.reason) for reject in rejects] == [
        ("v1", "no words"),
        ("v2", "over [syntax] max_words"),
    ]


def test_a_long_exemplar_is_rejected_in_any_split(parse):
    assert [reject.clip_id for reject in parse("exemplar")[1]] == ["v1", "v2", "v3"]


def test_every_output_gets_a_tree(parse):
    rows, rejects = parse("output")
    assert [read_tree(row["tree"]).words() for row in rows] == [row["tokens"] for row in rows]
    assert (len(rows), rows[1]["tree"], rejects) == (len(ROWS), "(ROOT)", [])


def test_an_empty_table_stays_empty(parse):
    assert parse("exemplar", []) == ([], [])


def test_known_trees_and_finished_chunks_are_not_parsed_again(parse, tmp_path, monkeypatch):
    first = parse("output")
    monkeypatch.setattr(annotate, "load_parser", None)
    assert parse("output", name="resumed") == first
    assert parse("output", known=[tmp_path / "out/rows.parquet"], name="b", work="fresh") == first


def test_the_command_prints_a_tree_for_every_line(toy_syntax, tmp_path, capsys):
    (file := tmp_path / "lines.txt").write_text(f"A cat!\n\n{'a ' * 200}\nA (dog\n")
    command = ["parse", str(file), "--models", str(toy_syntax.models)]

    def words():
        return [read_tree(line).words() for line in capsys.readouterr().out.splitlines()]

    assert main(command) == 1
    assert words() == [["a", "cat"], [], [], ["a", "dog"]]
    main([*command, "--pretokenized"])
    assert words() == [["A", "cat!"], [], [], ["A", "-LRB-dog"]]
