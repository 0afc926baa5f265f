"""The machine, complete."""

from __future__ import annotations

from netlint.source.interpreter import calls, expressions, statements
from netlint.source.interpreter.machine import Machine


class Interpreter(Machine):
    evaluate = expressions.evaluate
    run_block = statements.run_block
    call = calls.call
    call_from_outside = calls.call_from_outside
