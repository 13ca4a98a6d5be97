"""Takes the manual's commands. It runs what can run here, made small, and parses the rest."""

import argparse
import re
import runpy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from deployment import PATIENCE_S, UNHURRIED, free_port, wait_for
from docs.examples import ROOT
from typer.main import get_command

import hfedsl
import setup_and_run
from hfedsl.cli.main import app, main
from hfedsl.data import synthetic
from hfedsl.model.recipe_file import load_recipe, parse_setting
from hfedsl.model.tensorflow import tf
from hfedsl.service.coordinator.study import Study

FEW = {
    "training.rounds": 2,
    "training.local_epochs": 0,
    "centralized.epochs": 1,
    "privacy.min_group": 3,
}
SMALL = {
    "train": {"settings": FEW},
    "sweep": {"settings": FEW, "jobs": 1, "trials": 1},
    "compare": {"settings": FEW, "jobs": 1, "seeds": 1, "audit": "none"},
    "monitor": {"speed": None},
}
# A board, or another machine.
OUT_OF_REACH = re.compile(r"\b(flash|devices)\b|\b(serial|ble):|--(listen|nats)\b")
# Whose arguments are not ours to check.
OTHER_PROGRAMS = {"cd", "git", "nats-server", "pio", "pip", "python3", "source", "ssh", "sudo"}


class Terminal:
    def __init__(self, monkeypatch):
        self._patch, self._stop = monkeypatch, threading.Event()
        self._threads, self._services = ThreadPoolExecutor(8), []
        monkeypatch.setenv("HFEDSL_PHYSIONET_URL", "file:///no-downloads")
        monkeypatch.setattr(synthetic, "DEFAULT_WEARERS", 8)
        monkeypatch.setattr(synthetic, "DEFAULT_MINUTES", 1)
        # Compiling a step takes far longer than two rounds.
        monkeypatch.setattr(
            tf, "function", partial(_call_with, {"jit_compile": False}, tf.function)
        )
        for name, small in SMALL.items():
            monkeypatch.setattr(hfedsl, name, partial(_call_with, small, getattr(hfedsl, name)))
        for name in ("run_coordinator", "run_gateway"):
            start = getattr(self, f"_{name}")
            monkeypatch.setattr(hfedsl, name, partial(start, getattr(hfedsl, name)))

    def close(self):
        self._stop.set()
        self._wait_for_services()
        self._threads.shutdown()

    def enter(self, words):
        in_background = words[-1] == "&"
        match words[:-1] if in_background else words:
            case ["./run", "setup" | "test", *_]:
                pass  # which led here
            case ["./run", "bench", *arguments]:
                _, (_, script, *arguments) = setup_and_run.plan(["bench", *arguments])
                if arguments:
                    self._parse_script([script, *arguments])
            case [".venv/bin/python", script, *_]:
                assert (ROOT / script).is_file()
            case ["./run" | "hfedsl", *arguments] if OUT_OF_REACH.search(" ".join(arguments)):
                _parse_command(*arguments)
            case ["./run" | "hfedsl", *arguments]:
                self._patch.setattr(sys, "argv", ["hfedsl", *arguments])
                with pytest.raises(SystemExit) as end:
                    main()
                assert not end.value.code, f"{' '.join(words)}: {end.value.code}"
                if arguments[0] == "gateway" and not in_background:
                    self._wait_for_services()
            case [program, *_]:
                assert program.removeprefix(".venv/bin/") in OTHER_PROGRAMS

    def _parse_script(self, words):
        """Runs a script until it has accepted its arguments."""

        class ParsedError(Exception):
            pass

        def parse_and_leave(parser, *arguments):
            parse(parser, *arguments)
            raise ParsedError

        parse = argparse.ArgumentParser.parse_args
        with self._patch.context() as patch, pytest.raises(ParsedError):
            patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_leave)
            patch.setattr(sys, "argv", words)
            runpy.run_path(words[0], run_name="__main__")

    def _run_coordinator(self, function, recipe, out, **options):
        """As in a terminal of its own."""
        small = {"settings": FEW | UNHURRIED, "listen": f"127.0.0.1:{free_port()}"}
        service = self._start(small, function, recipe, out, **options)
        wait_for(lambda: service.done() or Study.is_at(out))

    def _run_gateway(self, function, *arguments, **options):
        self._start({}, function, *arguments, **options)

    def _start(self, small, *call, **options):
        small = small | {"stop": self._stop}
        self._services.append(self._threads.submit(_call_with, small, *call, **options))
        return self._services[-1]

    def _wait_for_services(self):
        while self._services:
            self._services.pop().result(PATIENCE_S)


def _call_with(small, function, *arguments, **options):
    if "settings" in small:
        small = small | {"settings": dict(options.get("settings") or {}) | small["settings"]}
    return function(*arguments, **options | small)


def _parse_command(name, *arguments):
    commands = get_command(app)
    command = commands.get_command(commands.context_class(commands), name)
    given = command.make_context(name, list(arguments)).params
    if "recipe" in given:
        load_recipe(given["recipe"], dict(map(parse_setting, given["settings"] or ())))
