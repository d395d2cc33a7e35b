"""Small git repositories for the tests."""

import subprocess


def git(folder, *arguments):
    settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    done = subprocess.run(
        ["git", "-C", folder, *options, *arguments], capture_output=True, text=True, check=True
    )
    return done.stdout.strip()


def commit(folder, text):
    if not folder.exists():
        git(folder.parent, "init", "-b", "main", folder.name)
    (folder / "file").write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-m", text)
    return git(folder, "rev-parse", "HEAD")
