"""A statement while it runs: Ctrl-C and the progress bar."""

import os
import signal

ERASE_LINE = "\r\x1b[K"
# The bar is first drawn after a megabyte.
CELLS = 4000
LINES = "".join(f"{row}\tkind\t{'v' * 1000}\n" for row in range(CELLS))


def test_ctrl_c_drops_what_is_typed(terminal):
    # Sent at once, the key arrives while the editor is busy with those before it.
    for _ in range(20):
        terminal.enter("DROP TABLE")
        terminal.send("pets;\x03")
        assert terminal.prompt() == "pets;^C\n"
        assert terminal.after == "stele> "
    assert terminal.enter("; SHOW TABLES;") == "pets\n"


def test_ctrl_z_suspends_and_the_line_comes_back(start):
    terminal = start(under=["bash", "-mc", '"$@"; echo "stopped by $?"; fg', "bash"])
    terminal.prompt()
    terminal.send("EXISTS TABLE\x1a")
    terminal.expect_exact(f"stopped by {128 + signal.SIGTSTP}")
    terminal.prompt()
    assert terminal.enter(" t;") == "false\n"


def test_ctrl_c_cancels_a_statement_and_those_after_it(terminal):
    for _ in range(2):
        terminal.send("EXISTS TABLE pets; PAUSE 1000; DROP TABLE pets;\r")
        terminal.expect_exact("true")
        terminal.sendintr()
        assert ": cancelled\n" in terminal.prompt()
    assert terminal.enter("SHOW TABLES;") == "pets\n"


def test_ctrl_c_stops_a_long_result(terminal, tmp_path):
    (tmp_path / "big.tsv").write_text(LINES)
    terminal.enter("LOAD DATA INFILE 'big.tsv' INTO TABLE pets;")
    terminal.send("SELECT * FROM pets;\r")
    terminal.expect_exact("vvv")
    terminal.sendintr()
    rest = terminal.prompt()
    assert ": cancelled\n" in rest
    assert "Tom" not in rest


def test_ctrl_c_stops_a_load_and_says_what_it_kept(terminal, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    terminal.send("LOAD DATA INFILE 'pipe' INTO TABLE pets;\r")
    with (tmp_path / "pipe").open("w") as pipe:
        pipe.write(LINES)
        pipe.flush()
        terminal.expect(r"loading +\d+ cells")
        terminal.sendintr()
        terminal.expect_exact("^C")
    terminal.expect(r"pipe, line \d+: cancelled; the lines before it were loaded \((\d+) cells\)")
    kept = terminal.match[1]
    terminal.prompt()
    assert terminal.enter("SELECT COUNT(kind) FROM pets;") == f"{kept}\n"


def test_ctrl_c_ends_a_script_with_130(start):
    script = start("-e", "EXISTS TABLE t; PAUSE 1000")
    script.expect_exact("false")
    script.sendintr()
    assert script.exit_status() == 130


def test_a_load_draws_a_bar_and_erases_it(terminal, tmp_path):
    (tmp_path / "big.tsv").write_text(LINES)
    terminal.send("LOAD DATA INFILE 'big.tsv' INTO TABLE pets;\r")
    for activity in ("checking", "loading "):
        terminal.expect(activity + r" \[(#+)(\.+)\] +(\d+)% (\d+) cells")
        done, left, percent, cells = terminal.match.groups()
        assert abs(100 * len(done) / len(done + left) - int(percent)) < 5
        assert 0 < int(cells) < CELLS
    terminal.expect_exact(f"{ERASE_LINE}({CELLS} cells, ")


def test_the_prompt_shows_a_transaction_and_a_mistake_keeps_it_from_committing(terminal):
    terminal.enter("begin;")
    assert terminal.after == "stele*> "
    terminal.enter("INSERT INTO pets VALUES ('p2', 'name', 'Rex');")
    assert terminal.enter("INSRT;").endswith("End it with ROLLBACK.\n")
    assert terminal.after == "stele!> "
    assert "has failed" in terminal.enter("DELETE * FROM pets WHERE ROW = 'p1';")
    assert "nothing was committed" in terminal.enter("COMMIT;")
    assert terminal.after == "stele> "
    assert terminal.enter("SELECT * FROM pets;") == "p1\tname\tTom\n(1 cell)\n"


def test_leaving_rolls_back_a_transaction(terminal, start):
    terminal.enter("BEGIN; DELETE * FROM pets WHERE ROW = 'p1';")
    terminal.send("QUIT\r")
    terminal.expect_exact("The open transaction was rolled back.")
    assert terminal.exit_status() == 0
    start("-e", "SELECT * FROM pets").expect_exact("Tom")
