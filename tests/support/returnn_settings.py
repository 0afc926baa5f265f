"""Lists the settings that the installed RETURNN reads.

python tests/support/returnn_settings.py > netlint/checks/returnn_settings.txt
"""

import importlib.util
import re
from pathlib import Path

READERS = (
    "bool|value|int|float|list|has|is_true|is_typed|is_of_type|get_of_type|bool_or_other|int_list|float_list|int_pair"
)
READ = re.compile(
    rf"""(?:config|cfg)\w*(?:\(\))?\.(?:{READERS}|(?:opt_)?typed_value|typed_dict\.get)\(\s*"(\w+)"|typed_dict\["(\w+)"\]"""
    r'''|set_or_remove\("(\w+)"'''
)


def settings_read():
    root = Path(importlib.util.find_spec("returnn").origin).parent
    texts = (path.read_text(encoding="utf-8") for path in root.rglob("*.py"))
    return sorted({"include", *("".join(groups) for text in texts for groups in READ.findall(text))})


if __name__ == "__main__":
    print(*settings_read(), sep="\n")
