"""Say what a rule finds, what RETURNN does with such a config, and show an example. With no code, list the rules."""

from __future__ import annotations

import argparse

from netlint.model.findings import InputError
from netlint.rules import all_rules, no_such_code


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "code", nargs="?", metavar="CODE", help="a code such as NL301, a rule's name, or a start such as NL3"
    )


def run(args: argparse.Namespace) -> int:
    word = args.code or ""
    rules = [rule for rule in all_rules() if rule.code.startswith(word.upper()) or rule.name == word]
    if not rules:
        raise InputError(no_such_code(word))
    if word.upper() == rules[0].code or word == rules[0].name:
        print(rules[0].text.rstrip())
    else:
        longest = max(len(rule.name) for rule in rules)
        for rule in rules:
            print(f"{rule.code}  {rule.name:{longest}}  {rule.summary}")
    return 0
