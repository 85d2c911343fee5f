"""The files from `make install` and `make dist`, and the shell completions."""
import os
import re
import shlex
import subprocess
import tarfile

import pytest
from harness import BUILD, ROOT, STACKTOP, need, stacktop

COMPLETIONS = ROOT / "tui/cli/completions"

# Each prints what the shell offers at the end of the line that is its argument.
DRIVERS = {
    "bash": ["bash", "--norc", "-c", f"""
        source {shlex.quote(str(COMPLETIONS))}/stacktop.bash
        read -ra COMP_WORDS <<<"$0"
        [[ $0 == *' ' ]] && COMP_WORDS+=('')
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _stacktop stacktop
        printf '%s\\n' "${{COMPREPLY[@]}}" """],
    "fish": ["fish", "--no-config", "-c", f"""
        source {shlex.quote(str(COMPLETIONS))}/stacktop.fish
        complete -C $argv[1] | cut -f1"""],
    # zsh completes only on a terminal, so run it on one and log the matches to a file.
    "zsh": ["zsh", "-fc", f"""
        mkdir -p .zsh; cp {shlex.quote(str(COMPLETIONS))}/stacktop.zsh .zsh/_stacktop
        rm -f .offered
        print -r 'fpath=($PWD/.zsh $fpath); autoload compinit; compinit -u -d .zsh/dump
            compadd() {{
                local -a found
                if [[ ${{@[1,(i)(-|--)]}} != *-[OAD]\\ * ]]; then
                    builtin compadd -O found "$@"; print -rl -- $found >>.offered
                fi
                builtin compadd "$@"
            }}
            finish() {{ exit }}; comppostfuncs=(finish)' >.zsh/setup
        zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell 'source .zsh/setup'; zpty -wn shell "$0"$'\\t'
        zpty -r shell >/dev/null; cat .offered"""],
}


def make(*arguments):
    """Runs make without rebuilding the program, whatever flags it was built with."""
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    environment["SUDO_UID"] = str(ROOT.stat().st_uid)  # lets root run git in a user's checkout
    subprocess.run(["make", "-s", "-C", ROOT, "-o", STACKTOP, f"BUILD={BUILD}", *arguments],
                   check=True, env=environment, stdout=subprocess.DEVNULL)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_install_and_uninstall(tmp_path):
    stage = tmp_path / "a stage"
    make("install", f"DESTDIR={stage}", "PREFIX=/opt/tools")
    assert files_in(stage / "opt/tools") == {
        "bin/stacktop", "share/man/man1/stacktop.1", "share/man/man5/stacktop-profile.5",
        "share/man/man7/stacktop-events.7", "share/man/man7/stacktop-stacks.7",
        "share/man/man7/stacktop-scripts.7", "share/man/man7/stacktop-memory.7",
        "share/man/man7/stacktop-processes.7", "share/man/man7/stacktop-screen.7",
        "share/man/man7/stacktop-formats.7", "share/man/man7/stacktop-diff.7",
        "share/man/man7/stacktop-push.7", "share/man/man7/stacktop-filters.7",
        "share/doc/stacktop/examples/stacktop-push.service",
        "share/man/man7/stacktop-internals.7", "share/bash-completion/completions/stacktop",
        "share/zsh/site-functions/_stacktop", "share/fish/vendor_completions.d/stacktop.fish"}
    assert stacktop("--version", program=stage / "opt/tools/bin/stacktop").out.startswith("stack")
    make("uninstall", f"DESTDIR={stage}", "PREFIX=/opt/tools")
    assert not files_in(stage)


def test_the_tarball_has_the_source_and_no_build(tmp_path):
    make("dist", f"TARBALL={tmp_path}/source.tar.gz")
    folder = stacktop("--version").out.strip().replace(" ", "-")
    with tarfile.open(tmp_path / "source.tar.gz") as tarball:
        names = {name.removeprefix(folder + "/") for name in tarball.getnames()}
    assert {"Makefile", "LICENSE", ".make/dependencies.mk", "tui/cli/main.c"} <= names
    assert not [name for name in names if name.startswith(("build/", ".git/"))]


@pytest.fixture(params=DRIVERS)
def offered(request, tmp_path):
    need(request.param)

    def complete(line):
        environment = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": tmp_path, "TERM": "xterm"}
        run = subprocess.run([*DRIVERS[request.param], "stacktop " + line], capture_output=True,
                             text=True, cwd=tmp_path, env=environment, timeout=60)
        assert not run.stderr
        return set(run.stdout.split())
    return complete


def test_completions_keep_in_step_with_the_help(offered, tmp_path):
    text = stacktop("--help").out
    options = text[text.index("\nTarget"):text.index("\nExamples")]
    assert offered("") == set(re.findall(r"^  stacktop ([a-z]+)", text, re.M))
    assert offered("report --") == set(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", options, re.M))
    for flag in ["--format", "--call-graph", "--by", "--weight"]:
        meaning = re.search(rf"{flag} \S+ +(.*(\n {{20}}.*)*)", options)[1]
        choices = set(re.findall(r"[a-z]+:?", meaning.replace("(default)", ""))) - {"or"}
        assert offered(f"report {flag} ") == choices
    (tmp_path / "saved.pb.gz").touch()
    assert offered("view sav") == offered("sav") == {"saved.pb.gz"}
    assert "stacktop" in offered("record -- stackt")
