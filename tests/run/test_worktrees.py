"""Revisions and worktrees, in real repositories."""

import json
import shutil
import sys
import venv
from pathlib import Path

import pytest
from builders import State, samples, write_result
from repositories import commit, git
from run_folders import COPIES

import robustcmp
from robustcmp import RobustcmpError
from robustcmp.run import worktrees
from robustcmp.support.git import commit_of


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    commit(tmp_path / "project", "first")
    monkeypatch.chdir(tmp_path / "project")
    return Path.cwd()


def test_a_commit_is_found_by_its_message(checkout):
    wanted = commit(checkout, "Unroll the loop")
    commit(checkout, "last")
    assert commit_of(":/Unroll the") == wanted
    assert commit_of("HEAD^{/Unroll}") == wanted


@pytest.mark.parametrize("revision", ["mian", "^HEAD", "HEAD:file", "--all", "HEAD..HEAD", ""])
def test_what_names_no_commit_is_refused(checkout, revision):
    with pytest.raises(RobustcmpError, match="git knows no commit"):
        commit_of(revision)


def test_a_name_must_mean_one_commit(checkout):
    tagged = commit(checkout, "tagged")
    git(checkout, "tag", "-a", "-m", "A release", "v1")
    git(checkout, "branch", "v1")
    assert commit_of("v1") == tagged

    branched = commit(checkout, "branched")
    git(checkout, "branch", "-f", "v1")
    with pytest.raises(RobustcmpError, match="write refs/tags/v1~ or refs/heads/v1~"):
        commit_of("v1~")
    assert commit_of("refs/tags/v1") == tagged
    assert commit_of("heads/v1") == branched


def test_switching_keeps_what_was_built(checkout, tmp_path):
    second = commit(checkout, "second")
    tree = worktrees.check_out(commit_of("HEAD~"), tmp_path / "tree")
    (tree / "built").touch()
    (tree / "file").write_text("changed by the build")

    worktrees.switch(second, tree)

    assert (tree / "file").read_text() == "second"
    assert (tree / "built").exists()


def test_a_damaged_worktree_never_switches_the_checkout_around_it(checkout):
    first, second = commit_of("HEAD"), commit(checkout, "second")
    tree = worktrees.check_out(second, checkout / "out/tree")
    (tree / ".git").unlink()
    with pytest.raises(RobustcmpError, match="git failed"):
        worktrees.switch(first, tree)
    assert (checkout / "file").read_text() == "second"


@pytest.fixture
def with_library(checkout, tmp_path):
    """The checkout, with a submodule that has one of its own."""
    commit(tmp_path / "inner", "inner")
    commit(tmp_path / "library", "old")
    git(tmp_path / "library", "submodule", "add", "../inner")
    commit(tmp_path / "library", "old")
    git(checkout, "submodule", "add", "../library", "third party/library")
    git(checkout, "submodule", "update", "--init", "--recursive")
    commit(checkout, "Add a library")
    return checkout


def test_submodules_come_from_the_users_clones(with_library, tmp_path):
    old = commit_of("HEAD")
    commit(with_library / "third party/library", "never pushed")
    new = commit(with_library, "Update the library")
    for remote in "inner", "library":
        shutil.rmtree(tmp_path / remote)
    configs = {path: path.read_bytes() for path in with_library.glob(".git/**/config")}

    tree = worktrees.check_out(old, tmp_path / "tree")
    assert (tree / "third party/library/file").read_text() == "old"
    assert (tree / "third party/library/inner/file").read_text() == "inner"
    worktrees.switch(new, tree)
    assert (tree / "third party/library/file").read_text() == "never pushed"
    worktrees.remove(tree)

    assert {path: path.read_bytes() for path in with_library.glob(".git/**/config")} == configs
    assert not git(with_library, "status", "--porcelain")


@pytest.mark.parametrize("is_reachable", [True, False])
def test_a_submodule_that_the_user_lacks_is_fetched_if_it_can_be(
    with_library, tmp_path, monkeypatch, is_reachable
):
    git(tmp_path, "clone", "project", "clone")
    monkeypatch.chdir(tmp_path / "clone")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    if not is_reachable:
        shutil.rmtree(tmp_path / "library")
    config = Path(".git/config").read_bytes()

    tree = worktrees.check_out(commit_of("HEAD"), tmp_path / "tree")

    assert (tree / "third party/library/inner/file").exists() == is_reachable
    assert Path(".git/config").read_bytes() == config


def test_a_submodule_is_never_left_at_another_commit(with_library, tmp_path):
    tree = worktrees.check_out(commit_of("HEAD"), tmp_path / "tree")
    git(with_library, "update-index", "--cacheinfo", f"160000,{'1' * 40},third party/library")
    git(with_library, "commit", "-m", "Point at a lost commit")

    with pytest.raises(RobustcmpError, match="third party/library"):
        worktrees.switch(commit_of("HEAD"), tree)
    assert not (tree / "third party/library/file").exists()

    worktrees.switch(commit_of("HEAD~"), tree)
    assert (tree / "third party/library/file").read_text() == "old"


def test_a_commit_that_the_users_clone_lacks_comes_from_its_remote(
    with_library, tmp_path, monkeypatch
):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    newer = commit(tmp_path / "library", "newer")
    git(with_library, "update-index", "--cacheinfo", f"160000,{newer},third party/library")
    git(with_library, "commit", "-m", "Update the library")

    tree = worktrees.check_out(commit_of("HEAD"), tmp_path / "tree")

    assert (tree / "third party/library/file").read_text() == "newer"


@pytest.mark.parametrize("parent", ["", "third party/library"], ids=["own", "nested"])
def test_a_removed_submodule_leaves_no_files(with_library, tmp_path, parent):
    tree = worktrees.check_out(commit_of("HEAD"), tmp_path / "tree")
    name = "inner" if parent else "third party/library"
    git(with_library / parent, "rm", name)
    git(with_library / parent, "commit", "-m", "Do without")

    worktrees.switch(commit(with_library, "After"), tree)

    assert not (tree / parent / name).exists()
    assert (tree / "file").read_text() == "After"


def test_an_unreachable_submodule_is_named_and_its_change_never_passed_over(
    with_library, tmp_path, monkeypatch, replay
):
    commit(with_library, "Leave the library alone")
    commit(with_library / "third party/library", "new")
    commit(with_library, "Update the library")
    git(tmp_path, "clone", "project", "clone")
    shutil.rmtree(tmp_path / "library")
    monkeypatch.chdir(tmp_path / "clone")

    def warnings(out, *revisions):
        options = {"arguments": COPIES, "max_rounds": 1, "out": tmp_path / out}
        return robustcmp.run(replay(), git=revisions, **options).warnings

    assert "submodule third party/library cannot be fetched" in warnings("a", "HEAD~2", "HEAD~")[0]
    with pytest.raises(RobustcmpError, match="third party/library differs between the revisions"):
        warnings("b", "HEAD~", "HEAD")
    git(".", "config", "submodule.third party/library.update", "none")
    assert not any("submodule" in warning for warning in warnings("b", "HEAD~", "HEAD"))


@pytest.mark.parametrize("way", ["PATH", "PYTHONPATH", "path file", "editable"])
def test_code_that_is_found_in_the_checkout_is_each_revisions_own(
    checkout, tmp_path, monkeypatch, way
):
    (library := checkout / "my lib").mkdir()
    for name, time in ("fast", 1e-4), ("slow", 2e-4):
        result = write_result(tmp_path / f"{name}.json", State(samples(time)), sidecars=False)
        script = f"import shutil, sys; shutil.copy({str(result)!r}, sys.argv[-1])"
        (library / "measure.py").write_text(f"#!{sys.executable}\n{script}")
        (library / "measure.py").chmod(0o755)
        commit(checkout, name)
    venv.create(tmp_path / "venv", symlinks=True)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    if way == "path file":
        (site / "project.pth").write_text(str(library))
    elif way == "editable":
        (site / "project-1.dist-info").mkdir()
        origin = {"url": library.as_uri(), "dir_info": {"editable": True}}
        (site / "project-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    else:
        monkeypatch.setenv(way, str(library), prepend=":")
    command = ["measure.py"] if way == "PATH" else [tmp_path / "venv/bin/python", "-m", "measure"]

    (row,) = robustcmp.run(command, git=("HEAD~", "HEAD"), out="out", max_rounds=1).rows

    assert row.change == pytest.approx(1)
