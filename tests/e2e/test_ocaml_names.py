"""The names of OCaml's functions. `make check-ocaml` adds the mangling of OCaml 5."""
import os
import re
import shutil
from pathlib import Path

import pytest

from binaries import Names, run
from harness import WORKLOADS


@pytest.mark.parametrize("ocaml", os.environ.get("STACKTOP_OCAMLS", "ocaml").split(":"))
def test_modules_and_operators_are_demangled(ocaml, tmp_path):
    shutil.copy(WORKLOADS / "languages/shop.ml", tmp_path)
    env = dict(os.environ)
    if os.path.isabs(ocaml):  # conda-forge's, which is not activated
        prefix = Path(ocaml).parents[1]
        env.update(PATH=f"{env['PATH']}:{prefix}/bin", OCAMLLIB=f"{prefix}/lib/ocaml")
    run(Path(ocaml).with_name("ocamlopt"), "-g", "shop.ml", cwd=tmp_path, env=env)
    starts = re.findall(r"^(\w+) \w+ T ", run("nm", "-S", tmp_path / "a.out"), re.M)
    chains = Names(tmp_path / "a.out", [int(start, 16) for start in starts]).chains
    names = {re.sub(r"_\d+$", "", chain[0]) for chain in chains}
    assert {"Shop.sub__total", "Shop.+!", "Shop.entry", "Stdlib.List.rev", "caml_alloc"} <= names
    assert not [name for name in names if re.match("caml[A-Z]", name)]
