"""The app over HTTP: who may use it, and what it refuses to store."""

import socket
from urllib.parse import urlsplit

import pytest
import requests
from marking.essays import hand_in, make_class, running
from support import grader


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return make_class(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def address(assignment):
    with running(assignment) as (address, _):
        yield address


def ask(address, path="", json=None, headers=None, **query):
    url = address.replace("/?", f"/{path}?")
    method = "POST" if json else "GET"
    return requests.request(method, url, params=query, json=json, headers=headers)


def pile_of(address, student):
    sheet = ask(address, "question", question="why").json()
    [pile] = (pile for pile in sheet["piles"] if student in pile["students"])
    return pile | {"type": "SetMark", "question": "why", "author": "ann", "seen": sheet["number"]}


@pytest.mark.parametrize("path", ["", "students", "static/app.css", "save"])
def test_it_needs_its_token_its_host_and_its_origin(address, path):
    body = pile_of(address, "ada") | {"points": 1} if path == "save" else None
    port = urlsplit(address).port
    refused = [
        ask(address.partition("token")[0], path, body),
        ask(address[:-1] + "é", path, body),
        ask(address, path, body, {"Host": f"elsewhere.invalid:{port}"}),
        ask(address, path, body, {"Host": "127.0.0.1.invalid"}),
        ask(address, path, body, {"Origin": "http://elsewhere.invalid"}),
        ask(address, path, body, {"Origin": f"http://127.0.0.1:{port + 1}"}),
        ask(address, path, body, {"Origin": "null"}),
    ]
    assert {response.status_code for response in refused} == {403}
    assert pile_of(address, "ada")["state"] == "unmarked"
    allowed = ask(address, path, body, {"Origin": f"http://127.0.0.1:{port}"})
    assert allowed.status_code == 200
    assert "default-src 'none'" in allowed.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"points": 5.01}, "above the maximum"),
        ({"points": 4, "ticks": ["Names the effect"]}, "6 is above the maximum"),
        ({"points": "NaN"}, "a number"),
        ({"points": "1e999999999"}, "a number"),
        ({"points": 0, "ticks": ["Gone"]}, "no longer in the rubric"),
        ({"points": 1, "students": ["bo", "zed"]}, "No one student"),
        ({"points": 1, "author": " "}, "author"),
        ({"type": "SetItem", "text": "More", "points": 6}, "more than the question's 5"),
        ({"type": "SetAdjustment", "student": "bo", "kind": "points", "points": 1}, "a reason"),
    ],
)
def test_a_wrong_change_is_refused_whole(address, change, reason):
    response = ask(address, "save", pile_of(address, "bo") | change)
    assert (response.status_code, reason in response.json()["error"]) == (400, True)
    assert pile_of(address, "bo")["state"] == "unmarked"


def test_hand_ins_that_arrive_meanwhile_are_not_marked_unseen(address, assignment):
    stale = pile_of(address, "di")
    hand_in(assignment, {"di": "Here it is."})
    assert "replaced this answer" in ask(address, "save", stale | {"points": 0}).json()["error"]
    ask(address, "save", pile_of(address, "di") | {"points": 2}).raise_for_status()
    hand_in(assignment, {"ed": "Here it is."})
    pile = pile_of(address, "ed")
    assert (pile["students"], pile["state"], pile["lacking"]) == (["di", "ed"], "review", 1)


def test_a_port_in_use_is_named(assignment):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = grader("mark", "1", "--port", port, cwd=assignment.root)
    assert (done.returncode, f"Cannot use port {port}" in done.stderr) == (2, True)
