"""The programs in examples/, which are built beside the binary."""

from cli_programs import STELE, output, run

EXAMPLES = STELE.parent / "examples"


def test_first_steps(data):
    program = EXAMPLES / "first_steps"
    assert output(data, program=program).splitlines() == [
        "visits: 1",
        "ada born 1815",
        "ada city London",
        "grace city New York",
    ]
    again = run(data, program=program)
    assert again.returncode == 1
    assert again.stderr.startswith("already exists: ")


def test_readings(serve):
    server = serve()
    for _ in range(2):
        assert output(server.address, program=EXAMPLES / "readings").splitlines() == [
            "latest: porch/1439 = 18",
            "latest: porch/1438 = 18",
            "minutes of frost: 300",
            "at noon: attic/0720 = 7",
            "at noon: cellar/0720 = 7",
            "at noon: porch/0720 = 7",
            "ada is on duty",
            "grace came too late",
        ]
