from click.testing import CliRunner

from bidhall.cli import main


def test_utf_16_token_file_error_names_encoding(tmp_path):
    token_file = tmp_path / "token.txt"
    token_file.write_text("example-token\r\n", encoding="utf-16")
    result = CliRunner().invoke(main, ["connect", "absent_agent.py", "--token-file", str(token_file)])
    assert result.exit_code == 1
    assert "--token-file is UTF-16 text" in result.output
