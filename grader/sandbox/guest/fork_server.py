"""The clean process that sandboxes fork from. It never sees a suite or a submission.

It splits into one keeper for each judge. A keeper forks a sandbox when asked, and reaps it.
"""

import os
import shutil
import signal
import socket
import time
from contextlib import suppress

import msgspec

from grader.sandbox.channel import Channel
from grader.sandbox.confine.plan import Plan
from grader.sandbox.guest import priming
from grader.sandbox.guest.process import Inmate
from grader.sandbox.host.launch import connect, fan_out
from grader.sandbox.protocol import Setup, Start


def main() -> None:
    argument, channels = connect()
    setup = msgspec.json.decode(argument, type=Setup)
    inmate = Inmate(setup)
    plan = Plan(setup)
    _settle(inmate, plan)
    numbers = {channel: number for number, channel in enumerate(channels)}
    [judge] = fan_out(channels, setup.count)
    with suppress(EOFError, ConnectionError):
        judge.send(plan.offer)
        while True:
            _keep(judge, inmate, plan, numbers[judge])
    if numbers[judge] == 0:  # the command was killed, and cannot clean up
        shutil.rmtree(setup.home, ignore_errors=True)
    os._exit(0)


def _settle(inmate: Inmate, plan: Plan) -> None:
    if inmate.setup.warm:
        priming.fill_holes()
        priming.use_huge_pages()
    inmate.settle()
    plan.measure()


def _keep(judge: Channel, inmate: Inmate, plan: Plan, number: int) -> None:
    message, descriptors, _, _ = socket.recv_fds(judge.socket, 65536, 1)
    if not message:
        raise EOFError
    start = msgspec.msgpack.decode(message, type=Start)
    if inmate.prepare(start):
        _settle(inmate, plan)
    if (pid := os.fork()) == 0:
        os.dup2(1, 2)  # from the log to /dev/null
        judge.socket.close()
        channel = Channel(socket.socket(fileno=descriptors[0]))
        inmate.live(
            channel, start, lambda: plan.apply(start.scratch, start.device == "cuda", number)
        )
    os.close(descriptors[0])
    try:
        patience = msgspec.msgpack.decode(judge.receive(), type=float)
    except EOFError:
        _reap(pid, 0)
        raise
    judge.send(_reap(pid, patience))


def _reap(pid: int, patience: float) -> int | None:
    """The exit code if it ends by itself within the time given, and None if it has to be killed."""
    for _ in range(int(patience * 1000)):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        time.sleep(0.001)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return None
