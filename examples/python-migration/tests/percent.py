"""Fails if any of the given files formats a string with the % operator."""

import ast
import sys
from pathlib import Path

found = [
    f"{name}:{node.lineno}: % formatting"
    for name in sys.argv[1:]
    for node in ast.walk(ast.parse(Path(name).read_text()))
    if isinstance(node, ast.BinOp)
    and isinstance(node.op, ast.Mod)
    and isinstance(node.left, ast.Constant)
    and isinstance(node.left.value, str)
]
sys.exit("\n".join(found) or None)
