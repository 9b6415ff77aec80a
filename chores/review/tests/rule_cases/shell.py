"""The cases of the rules for the shell."""

CASES = {
    "download-piped-to-shell.bash": (
        "bash",
        ["curl -fsS https://get.invalid \\\n  | sh -s -- -y"],
        ["curl https://get.invalid | sha256sum", "echo 'curl x | sh'"],
    ),
    "code-injection.bash-argument": (
        "bash",
        ['eval "ls $1"'],
        ['eval "$(ssh-agent)"', 'echo "eval $1"'],
    ),
    "unsafe-removal.bash": (
        "bash",
        ['rm -rf "$dir"/*', "rm -rf $dir/"],
        ['rm -rf "${dir:?}"/*', 'rm -rf "$dir"', 'rm -rf "$dir/build"'],
    ),
    "tls-verification-off.bash": (
        "bash",
        ['curl -k -o f "$url"'],
        ['curl -o f "$url" | sort -k 2'],
    ),
}
