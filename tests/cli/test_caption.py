from syncap.cli import main


def test_a_file_of_blank_lines_holds_no_exemplar(tmp_path, capsys):
    (likes := tmp_path / "likes.txt").write_text("\n \n")
    assert main(["caption", "a.mp4", "--model", str(tmp_path), "--like-file", str(likes)]) == 1
    assert "likes.txt is empty" in capsys.readouterr().err
