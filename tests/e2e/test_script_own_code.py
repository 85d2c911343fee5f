"""--own-code in stacks that have script frames."""
import pytest
from harness import folded
from script_file import KERNEL, ScriptProfile, native, script

VIEW = script("view", "/srv/app.py", 3)


def own_code(tmp_path, frames):
    return folded(ScriptProfile().sample(frames, 1).save(tmp_path / "p"), "--own-code").out


@pytest.mark.parametrize("prefix, packages", [
    ("/usr", "/usr/lib/python3/dist-packages"),
    ("/usr", "/srv/.venv/lib/python3.11/site-packages"),
    ("/opt/conda/envs/web", "/opt/conda/envs/web/lib/python3.11/site-packages"),
    ("/home/a/.pyenv/versions/3.11.9", "/home/a/.local/lib/python3.11/site-packages")])
def test_the_interpreter_and_what_is_installed_for_it_are_folded(tmp_path, prefix, packages):
    frames = [
        *native(f"{prefix}/bin/python3.11", "main"), script("_load", "<frozen importlib>", 1),
        script("Flask.run", f"{packages}/flask/app.py", 1), VIEW,
        script("dumps", f"{prefix}/lib/python3.11/json/__init__.py", 1),
        *native(f"{packages}/numpy.libs/libopenblas.so", "dgemm"),
        *native(f"{prefix}/lib/python3.11/lib-dynload/zlib.cpython-311.so", "zlib_compress"),
        *native(f"{prefix}/lib/libz.so.1", "deflate"), *native("[kernel]", "fault", kind=KERNEL)]
    assert own_code(tmp_path, frames) == "app;view (app.py) 1\n"


def test_own_extensions_scripts_and_the_work_of_the_runtime_stay(tmp_path):
    frames = [*native("/opt/bin/python3", "main"), script("runtime.go", "/usr/lib/shop/a.py", 1),
              *native("/srv/fast.cpython-311.so", "crunch"), *native("/srv/lib/libmine.so", "sum"),
              script("[garbage collection]")]
    assert own_code(tmp_path, frames) == "app;runtime.go (a.py);crunch;sum;[garbage collection] 1\n"


def test_a_stack_with_no_own_code_keeps_its_innermost_script_function(tmp_path):
    frames = [script("run", "/v/site-packages/arbiter.py", 1),
              script("sleep", "/v/site-packages/arbiter.py", 9), *native("/lib/libc.so.6", "poll")]
    assert own_code(tmp_path, frames) == "app;sleep (arbiter.py) 1\n"


def test_without_script_frames_the_interpreter_is_a_program_like_any_other(tmp_path):
    frames = native("/usr/bin/python3.11", "main", "_PyEval_EvalFrameDefault")
    assert own_code(tmp_path, frames) == "app;main;_PyEval_EvalFrameDefault 1\n"
