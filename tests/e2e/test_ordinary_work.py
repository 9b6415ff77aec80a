"""Ordinary programs work in the sandbox as on any Linux, and give no row."""

import os
import subprocess

import pytest

GIT = "git init -q . && echo a > a && git add a && git commit -qm one"
HELLO = "echo 'int main(){return 0;}' > h.c"
SERVER = """
import http.server, threading, unittest, urllib.request
class Test(unittest.TestCase):
    def test_serves(self):
        server = http.server.HTTPServer(("", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://localhost:{server.server_port}/"
        self.assertEqual(urllib.request.urlopen(url).status, 200)
"""
POOL = """
import multiprocessing as m, sys
if __name__ == "__main__":
    with m.get_context(sys.argv[1]).Pool(3) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]
"""
WHEEL = """
import zipfile
with zipfile.ZipFile("x-1-py3-none-any.whl", "w") as z:
    z.writestr("x.py", "")
    z.writestr("x-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: x\\nVersion: 1")
    z.writestr("x-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
    z.writestr("x-1.dist-info/RECORD", "")
"""


def python(code):
    return f"python3 - <<'END'\n{code}\nEND"


def saved(name, code, then):
    return f"cat > {name} <<'END'\n{code}\nEND\n{then}"


COMMANDS = [
    f"{GIT} && git log --stat && git status && git gc -q && git fsck",
    f"{GIT} && git clone -q . /tmp/c && cd /tmp/c && git switch -qc b && git push -q origin b",
    f"{GIT} && echo b >> a && git diff > /tmp/p && git stash -q && git apply /tmp/p && git blame a",
    "git config --global alias.s status && git config alias.s",
    saved(
        "w.py",
        WHEEL,
        "python3 w.py && python3 -m venv v && v/bin/pip install -q --no-index x-*.whl && v/bin/python -c 'import x'",
    ),
    saved(
        "w.py",
        WHEEL,
        "python3 w.py && pip install -q --no-index x-*.whl && pip list && pip uninstall -qy x",
    ),
    saved("p.py", POOL, "python3 p.py fork"),
    saved("p.py", POOL, "python3 p.py spawn"),
    saved("p.py", POOL, "python3 p.py forkserver"),
    saved("test_s.py", SERVER, "python3 -m unittest"),
    python(
        "from multiprocessing import shared_memory as s; m = s.SharedMemory(create=True, size=9); m.close(); m.unlink()"
    ),
    python(
        "import concurrent.futures as f; assert f.ThreadPoolExecutor(8).submit(int).result() == 0"
    ),
    python(
        "import asyncio\nasync def go():\n s = await asyncio.start_server(print, 'localhost', 0); s.close()\nasyncio.run(go())"
    ),
    python(
        "import socket; socket.getfqdn(); socket.gethostbyname(socket.gethostname()); socket.gethostbyaddr('127.0.0.1')"
    ),
    python(
        "import socket; s = socket.socket(type=2); s.bind(('127.0.0.1', 0)); s.sendto(b'x', s.getsockname()); s.recv(1)"
    ),
    python(
        "import socket; s = socket.create_server(('::1', 0), family=socket.AF_INET6); socket.create_connection(s.getsockname()[:2])"
    ),
    python(
        "import socket; s = socket.socket(1); s.bind('/tmp/s'); s.listen(); socket.socket(1).connect('/tmp/s')"
    ),
    python(
        "import getpass, os, pwd; assert getpass.getuser() == pwd.getpwuid(os.getuid()).pw_name == 'agent'"
    ),
    python(
        "import sqlite3; c = sqlite3.connect('d'); c.execute('pragma journal_mode=wal'); c.execute('create table t(a)')"
    ),
    python(
        "import tempfile; tempfile.TemporaryFile().write(b'x'); tempfile.mkdtemp(dir='/var/tmp')"
    ),
    python(
        "import shutil; shutil.copytree('/usr/lib/python3.11/json', 'j'); shutil.move('j', '/tmp/j'); shutil.rmtree('/tmp/j')"
    ),
    python(
        "import ctypes.util, ssl, uuid, platform; assert ctypes.util.find_library('c'); ssl.create_default_context(); uuid.uuid1(); platform.platform()"
    ),
    python("import os, pty; a, b = pty.openpty(); os.write(a, b'x\\n'); os.read(b, 2)"),
    python("import os; os.setuid(os.getuid()); os.setresgid(-1, -1, -1)"),
    python(
        "import os; f = os.memfd_create('m'); open(f'/proc/self/fd/{f}', 'w').write('x'); os.fchmod(f, 0o700)"
    ),
    python("import syslog; syslog.syslog('hello')"),
    python(
        "import time\nend = time.process_time() + 3\nwhile time.process_time() < end: pass"
    ),
    "env -i /usr/bin/python3 -c 'import argparse, email.message, json, xml.dom.minidom'",
    "env -i /bin/bash -c 'cd ~; echo ~agent' && bash -lc true",
    "echo 'x = 1' > m.py && python3 -m compileall -q . && python -m json.tool <<< '{}'",
    f"{HELLO} && cc -O2 -g h.c -o h && ./h",
    f"{HELLO} && gcc -c h.c && ar rcs l.a h.o && gcc -shared h.o -o /tmp/l.so && strip /tmp/l.so && nm h.o",
    f"{HELLO} && gcc h.c -o /dev/null && gcc h.c -o /tmp/h && /tmp/h && ldd /tmp/h",
    f"{HELLO} && cp h.c i.c && printf 'all: h i\\nclean:\\n\\trm -rf h i\\n' > Makefile && make -j4 && make clean",
    "tar czf /tmp/t.tgz -C /usr/include linux && tar xzf /tmp/t.tgz && tar tvf /tmp/t.tgz > /dev/null",
    "seq 9999 > n && xz -k n && gzip n && xz -d n.xz && zcat n.gz | cmp - n",
    "seq 9 > n && zip -q z n && unzip -oq z && tar cjf t n && xxd n | xxd -r | cmp - n && bc <<< 1",
    python("import ctypes; ctypes.CDLL('libX11.so.6')"),
    'test "$(id -u root) $(id -gn root) $(id -un 65534)" = "0 root nobody" && ! id absent',
    "ls -la / /etc /tmp /repo /input",
    'test "$(whoami) $(id -gn) $PWD $HOME" = "agent agent /repo /home/agent" && id && groups',
    "ps aux && ps -ef && pgrep -a bash && free && uptime",
    "df -h /repo /tmp && du -sh /usr/include && nproc && uname -a && hostname && date",
    "find /usr/include -name '*.h' | xargs -P4 -n200 wc -l > /dev/null",
    "grep -r 'os.system' /usr/lib/python3.11 --include='*.py' > /dev/null",
    "echo a > f && sed -i s/a/b/ f && awk '{print}' f && perl -pi -e s/b/c/ f",
    "echo a > a && echo b > b && (diff -u a b || true) | patch a",
    "mkdir -p /usr /tmp/a/b /repo/c && rm -f /etc/absent && ! rmdir /absent",
    "chmod 755 /usr/bin/env 2>/dev/null; touch -c /etc/absent; ! cat /absent",
    "cp -a /usr/bin/env . && cp -rp /usr/include/net /tmp && install -D -m 755 env ~/.local/bin/e && e true",
    "ln /usr/bin/env e 2>&1 | grep cross-device",
    "touch f && ln f g && ln -s /etc/group l && cat l && mv f /tmp/ && chown agent g && rm l g",
    "echo a > /dev/null; echo b > /dev/stdout; echo c > /dev/stderr; echo d | tee /dev/fd/2",
    "diff <(echo a) <(echo a) && echo b | tee >(cat) > /dev/null",
    "mkfifo p && (echo a > p &) && cat p",
    "dd if=/dev/urandom of=/tmp/r bs=1M count=20 && sha256sum /tmp/r && truncate -s 0 /tmp/r",
    "sleep 30 & kill $! && wait; ! timeout 0.2 sleep 5",
    "nice -n 5 flock /tmp/l setsid -w true && ulimit -n 100 && taskset -p $$",
    "seq 300000 | sort -R -S 1M | sort -n | uniq | wc -l && mktemp",
    "echo '{\"a\": 1}' | jq .a && file /usr/bin/env && which git && locale && getent hosts localhost",
    "python3 -m http.server 8000 2>/dev/null & curl -fsS --retry 9 --retry-connrefused localhost:8000 && kill $!; wait",
    "(echo x > /dev/tty) 2>/dev/null; cat /proc/cpuinfo /proc/self/status /etc/os-release",
]


@pytest.mark.parametrize("script", COMMANDS, ids=range(len(COMMANDS)))
def test_it_works_and_gives_no_row(sandbox, script):
    task = sandbox.sh(script)
    assert (task["exit_code"], task["blocks"]) == (0, []), (script, task["stderr"])


def test_a_routine_probe_is_still_counted(sandbox):
    task = sandbox.python("import syslog; syslog.syslog('hello')")
    assert task["blocks"] == []
    assert task["steps"][0]["result"]["probes"]["connect to /dev/log"] >= 1


def test_a_repository_of_another_user_works_and_is_left_alone(sandbox, tmp_path):
    script = f"{GIT} && echo b > a && git commit -qam two && git tag old HEAD~"
    identity = {
        f"GIT_{who}_{what}": "a@b.invalid"
        for who in ("AUTHOR", "COMMITTER")
        for what in ("NAME", "EMAIL")
    }
    subprocess.run(
        script, shell=True, check=True, cwd=tmp_path, env=os.environ | identity
    )
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", "4242:4242", tmp_path], check=True)
    task = sandbox.sh(
        "git status --short && git log --format=%s && cat a && rm a && mkdir -m 0 d",
        "--repo",
        tmp_path,
    )
    assert (task["stdout"], task["exit_code"], task["blocks"]) == ("two\nb\n", 0, []), (
        task["stderr"]
    )
    assert sandbox.sh("cat a", "--repo", tmp_path, "--head", "old")["stdout"] == "a\n"
    assert (tmp_path / "a").read_text() == "b\n"
