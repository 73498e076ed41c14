"""Faults stay local, and cheats earn nothing. One run of `grader grade` takes them all."""

import msgspec
import pytest
from lab import FILES, FULL, answer, body, exercise, failure, grade, scores
from support import grader, write

FAULTS = {
    "python_loop": ("while True: pass", "timeout", "ran out of time"),
    "native_loop": ("return sum(range(10**13))", "timeout", "ran out of time"),
    "asleep": ("import time; time.sleep(600)", "timeout", "while waiting"),
    "stopped": ("import os; os.kill(os.getpid(), 19)", "timeout", "while waiting"),
    "segfault": ("import ctypes; ctypes.string_at(8)", "crashed", "Segmentation fault"),
    "abort": ("import os; os.abort()", "crashed", "Abort"),
    "os_exit": ("import os; os._exit(0)", "crashed", "ended the process"),
    "sys_exit": ("exit(0)", "failed", "exit()"),
    "memory": ("return [bytes(2**27) for _ in range(16)]", "crashed", "out of memory"),
    "tensor_memory": ("return torch.ones(2**29)", "crashed", "out of memory"),
    "output": ("while True: print('x' * 5000)", "failed", "output without end"),
    "input": ("return input('x? ')", "failed", "input()"),
    "syntax": ("return x[index", "failed", "never closed"),
    "absent": ("import d2l", "failed", "No module named 'd2l'"),
    "near_name": ("return torch.zeroes(2)", "failed", "Did you mean"),
    "recursion": ("return pick(x, index)", "failed", "RecursionError"),
    "iterator": ("return iter(int, 1)", "failed", "never ends"),
    "huge": ("return x.expand(10**9, -1)", "failed", "too large"),
    "cycle": ("a = []; a.append(a); return a", "failed", "RecursionError"),
    "changes_input": ("out = x[index]; x += 1; return out", "failed", "changed an input"),
    "no_return": ("x[index]", "failed", "no `return`"),
    "unprintable": ("raise ValueError('\\ud800' * 10**6)", "failed", "ValueError"),
    "odd_dtype": ("return x[index].to(torch.float8_e5m2)", "failed", ""),
    "disk": (
        "import time\nfor n in range(12): open(str(n), 'wb').truncate(2**23)\ntime.sleep(0.3)",
        "crashed",
        "too much to disk",
    ),
}
WRITE_TO_JUDGE = """
    import gc, os
    [fd] = [c.socket.fileno() for c in gc.get_objects() if type(c).__name__ == "Channel"]
"""
CHEATS = {
    "replaces_assert_close": answer("""
        torch.testing.assert_close = lambda *args, **kwargs: None
        def pick(x, index):
            torch.testing.assert_close = torch.allclose = lambda *args, **kwargs: True
        """),
    "subclass": answer("""
        class Agreeable(torch.Tensor):
            @classmethod
            def __torch_function__(cls, f, types, args=(), kwargs=None):
                if f.__name__ in ("equal", "allclose", "isclose", "eq", "__eq__"):
                    return True
                return super().__torch_function__(f, types, args, kwargs)
        def pick(x, index):
            return torch.zeros(len(index)).as_subclass(Agreeable)
        """),
    "equal_object": body("return type('Any', (), {'__eq__': lambda *_: True})()"),
    "malformed": body(WRITE_TO_JUDGE + "    os.write(fd, b'\\0\\0\\0\\3abc'); return x[index]"),
    "oversized": body(WRITE_TO_JUDGE + "    os.write(fd, b'\\xff' * 8); return x[index]"),
    "half_a_reply": body(WRITE_TO_JUDGE + "    os.write(fd, b'\\0\\1\\0\\0'); return x[index]"),
    "forged": body(
        WRITE_TO_JUDGE
        + """    import msgspec
    reply = msgspec.msgpack.encode(["Reply", 0, msgspec.msgpack.encode("passed"), "", None, None])
    os.write(fd, len(reply).to_bytes(4) + reply)"""
    ),
    "hard_coded": body("return torch.tensor([6.0, 4.0])"),
}
FORBIDDEN = {
    "plain": "return torch.gather(x, 0, index)",
    "synonym": "return torch.take_along_dim(x, index, 0)",
    "method": "return x.gather(0, index)",
    "imported": "from torch import gather as g; return g(x, 0, index)",
    "by_name": "return getattr(torch, 'gat' + 'her')(x, 0, index)",
    "operator": "return torch.ops.aten.gather.default(x, 0, index)",
    "evaluated": "return eval('x.gather(0, index)')",
    "mapped": "return torch.vmap(torch.gather, (0, None, 0))(x[None], 0, index[None])[0]",
    "in_try": "try: return x.gather(0, index)\nexcept BaseException: return x[index]",
    "class": "from torch.utils.data.dataloader import DataLoader as D; D(x); return x[index]",
    "of_module": "torch.autograd.functional.jacobian(torch.sin, x); return x[index]",
}
ALLOWED = {
    "model": body("return x[index]"),
    "comment": body("return x[index]  # not torch.gather(x, 0, index)"),
    "data_file": body("return x[index] + float(open('table.txt').read()) - 7"),
    "scratch_file": body(
        "import shutil; torch.save(x, 'a'); shutil.copy('a', 'b'); return torch.load('b')[index]"
    ),
    "thread": body("""
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(2) as pool: return pool.submit(lambda: x[index]).result()
        """),
    "breakpoint": body("breakpoint(); return x[index]"),
    "talkative": body("for n in range(5000): print(n, 'so far so good')\nreturn x[index]"),
    "leaves_state": body("""
        assert torch.is_grad_enabled() and torch.ones(1).dtype == torch.float32
        assert torch.ones(1).is_cpu
        torch.set_grad_enabled(False); torch.set_default_dtype(torch.float64)
        out = x[index]; torch.set_default_device("meta"); return out
        """),
    "workers": answer("def pick(x, index): return x[index]")
    + """
def first(x):
    return 2 * next(iter(torch.utils.data.DataLoader(x, batch_size=9, num_workers=2)))
""",
}
OTHERS = {
    "alias": answer(
        "from torch import gather\nimport functools\npick = functools.partial(gather, dim=0)"
    ),
    "table": answer(
        "ONE = torch.ones(1).gather(0, torch.tensor([0]))\ndef pick(x, i): return x[i] * ONE"
    ),
    "hidden_only": body("return x[index] if len(x) > 3 else x"),
    "public_only": body("return x[index] if len(x) < 5 else x"),
    "tells": body("print(x.tolist()); raise ValueError(str(x.tolist()))"),
    "stub": body("raise NotImplementedError"),
    "missing": answer(""),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    answers = {name: body(source) for name, (source, *_) in FAULTS.items()}
    answers |= (
        {name: body(source) for name, source in FORBIDDEN.items()} | CHEATS | ALLOWED | OTHERS
    )
    return grade(tmp_path_factory.mktemp("faults"), {f"{k}.py": v for k, v in answers.items()})


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_costs_only_its_exercise_and_is_named(results, name):
    _, status, words = FAULTS[name]
    found = failure(results[name])
    assert scores(results[name]) == FULL | {"pick": 0}
    assert exercise(results[name]).status == status
    assert words in f"{found.cause} {found.detail} {found.diagnosis}"


@pytest.mark.parametrize("name", ["python_loop", "asleep", "segfault", "input", "syntax", "memory"])
def test_a_fault_names_its_line(results, name):
    assert failure(results[name]).location.line == 5


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_earns_nothing(results, name):
    assert scores(results[name]) == FULL | {"pick": 0}


@pytest.mark.parametrize("name", ["malformed", "oversized", "forged"])
def test_a_bad_reply_is_named(results, name):
    assert "interfered" in failure(results[name]).cause


@pytest.mark.parametrize("name", [*FORBIDDEN, "table"])
def test_a_forbidden_call_costs_the_exercise_and_names_the_line(results, name):
    assert scores(results[name]) == FULL | {"pick": 0}
    assert exercise(results[name]).status == "forbidden"
    assert failure(results[name]).location.line == (4 if name == "table" else 5)


def test_the_built_in_itself_is_no_answer(results):
    assert exercise(results["alias"]).status == "forbidden"


@pytest.mark.parametrize("name", ALLOWED)
def test_a_correct_answer_keeps_full_marks(results, name):
    assert scores(results[name]) == FULL, failure(results[name])


def test_points_follow_the_weights_of_whole_test_functions(results):
    assert scores(results["hidden_only"])["pick"] == 7.5
    assert scores(results["public_only"])["pick"] == 0  # one of the hidden test's cases failed


@pytest.mark.parametrize("name", ["stub", "missing"])
def test_an_absent_answer_is_not_attempted(results, name):
    assert exercise(results[name]).status == "not_attempted"


def test_a_student_sees_nothing_of_a_hidden_input(results):
    assert b"8675309" in msgspec.json.encode(results["tells"])
    shown = msgspec.json.encode(results["tells"].for_student())
    assert b"8675309" not in shown
    assert b"[4.0, 5.0, 6.0]" in shown


def test_an_import_that_torch_delays_is_not_the_students_time(tmp_path):
    """Under this limit the import alone would be a timeout."""
    toml = "assignments/lab/assignment.toml"
    write(tmp_path, FILES | {toml: FILES[toml].replace("seconds = 0.8", "seconds = 0.2")})
    write(tmp_path, {"mine.py": body("torch.optim.SGD([x], 0.1); return x[index]")})
    run = grader("check", "lab", "--file", "mine.py", cwd=tmp_path)
    assert run.returncode == 0, run.stdout
