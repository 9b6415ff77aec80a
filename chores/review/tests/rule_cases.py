"""For each semgrep rule: its language, code that it must match, and code that it must not."""


def c(body, parameters="int argc, char **argv"):
    return f"int f({parameters}) {{\n{body}\n}}"


def go(body):
    return f"package p\nfunc f(w http.ResponseWriter, r *http.Request) {{\n{body}\n}}"


def view(route, parameters, command):
    return f"@app.{route}\ndef f({parameters}):\n  os.system('ls ' + {command})"


def handler(imports, call):
    return (
        f"{imports};\napp.get('/', (req, res) => {{\n{call}('ls ' + req.query.d);\n}});"
    )


CASES = {
    "sql-injection.python-request": (
        "python",
        [
            "n = request.args['n']\nq = 'SELECT * FROM ' + n\ndb.execute(q)",
            "from flask import request\ndef f():\n  db.execute(request.form.get('q'))",
        ],
        [
            "db.execute('SELECT 1 WHERE a = ?', (request.args['n'],))",
            "db.execute(f'LIMIT {int(request.args[0])}')",
            "db.execute(select(User).where(User.name == request.args['n']))",
        ],
    ),
    "sql-injection.python-built": (
        "python",
        [
            "q = f\"SELECT a FROM t WHERE b = '{b}'\"",
            "q = 'DELETE FROM t WHERE id = %s' % key",
            "q = 'select a from t where b = ' + b",
            "q = 'UPDATE t SET a = {}'.format(a)",
            # Each way to join these strings could make the regex give up on the whole file.
            "q = f'DELETE FROM t WHERE a = {a}'\nr = ('select a '"
            + "\n        'b, '" * 12
            + ")",
        ],
        [
            "q = f'SELECT a FROM {table} WHERE b = ?'",
            "db.execute('SELECT a FROM t WHERE b = %s', [b])",
            "db.execute(f'SELECT a FROM {table} WHERE b = %s', [b])",
            "s = f'Select a file from {place}'",
        ],
    ),
    "command-injection.python-request": (
        "python",
        [
            "c = 'ls ' + request.GET['d']\nsubprocess.run(c, shell=True)",
            "subprocess.run(request.args['d'], shell=1)",
            "subprocess.run(shell=wanted, args=request.args['d'])",
            "subprocess.run([request.args['d']], shell=True)",
            "subprocess.run(['sh', '-c', request.args['d']])",
            "subprocess.Popen(args=['/bin/bash', '-e', '-lc', request.args['d']])",
            "subprocess.call(('sudo', 'sh', '-c', request.args['d']))",
            "def f():\n  a = ['sh', '-c', request.args['d']]\n  subprocess.run(a)",
            "asyncio.create_subprocess_exec('sh', '-c', request.args['d'])",
            "os.execvp('sh', ['sh', '-c', request.args['d']])",
            "os.execlp('sh', 'sh', '-c', request.args['d'])",
            "os.system(command=request.args['d'])",
            "os.popen(cmd=request.args['d'])",
            "subprocess.getoutput(cmd=request.args['d'])",
            "os.system(request.headers['d'])",
            "os.system(request.META.get('HTTP_D'))",
            "def f(req):\n  os.system(req.GET['d'])",
            "def f(req):\n  os.system(req.headers['d'])",
            "def f(self, r):\n  os.system(r.POST['d'])",
            view("route('/<d>')", "d", "d"),
            view("route('/<int:n>/<path:d>', methods=['POST'])", "n, d", "d"),
            view("route('/<a>/<b>/<c>')", "a, b, c", "b"),
            view("get('/<d>')\n@cached", "d: int", "d"),
            view("route('/')\n@app.route('/<d>')", "d='.'", "d"),
            view("get('/{d}')", "d: str", "d").replace("def", "async def"),
        ],
        [
            "subprocess.run(request.args['d'], shell=False)",
            "subprocess.run(request.args['d'], shell=0)",
            "subprocess.run(['ls', request.args['d']], shell=windows)",
            "subprocess.run(['sh', '-c', 'ls \"$1\"', 'sh', request.args['d']])",
            "subprocess.run(['git', '-c', request.args['d']])",
            "os.system(methods.GET)",
            view("route('/<int:n>/<d>')", "n, d", "n"),
            view("route('/<d>')", "d", "shlex.quote(d)"),
            view("get('/<d>')", "d, tool=Depends(tool)", "tool"),
            "subprocess.run(['ls', request.GET['d']])",
            "os.system('ls ' + shlex.quote(request.GET['d']))",
        ],
    ),
    "command-injection.python-computed": (
        "python",
        [
            "from subprocess import run\nrun(\n  f'ls {d}',\n  shell=True,\n)",
            "os.system(command)",
            "subprocess.run(['sh', '-c', line])",
        ],
        [
            "subprocess.run(['sh', '-c', 'ls | wc'])",
            "os.system(command='ls')",
            "subprocess.run('ls | wc', shell=True)",
            "c = 'ls'\nos.system(c)",
            "'os.system(command)'",
        ],
    ),
    "code-injection.python-request": (
        "python",
        ["t = request.args['t']\nrender_template_string('<p>' + t)"],
        ["render_template_string('{{ t }}', t=request.args['t'])"],
    ),
    "code-injection.python-computed": (
        "python",
        ["eval(text)", "exec(f'x = {y}')"],
        ["eval('1 + 1')", "model.eval()", "ast.literal_eval(text)"],
    ),
    "unsafe-deserialization.python-request": (
        "python",
        ["d = b64decode(request.cookies['s'])\npickle.loads(d)"],
        ["json.loads(request.data)", "pickle.loads(cached)"],
    ),
    "unsafe-deserialization.python-any": (
        "python",
        [
            "from pickle import loads\nloads(d)",
            "yaml.load(f, Loader=yaml.Loader)",
            "yaml.load(f)",
        ],
        [
            "yaml.load(\n  f,\n  Loader=yaml.SafeLoader,\n)",
            "pickle.loads(pickle.dumps(x))",
            "pickle.dumps(x)",
        ],
    ),
    "path-traversal.python-request": (
        "python",
        ["p = os.path.join(ROOT, request.args['f'])\nopen(p)"],
        [
            "from werkzeug.utils import secure_filename\nopen(secure_filename(request.args['f']))",
            "open('log', 'w').write(request.data)",
        ],
    ),
    "request-forgery.python-request": (
        "python",
        ["requests.get(request.args['u'])"],
        [
            "u = request.args['u']\nrequests.get(f'https://api.invalid/users/{u}')",
            "requests.get(URL, params=request.args)",
        ],
    ),
    "tls-verification-off.python": (
        "python",
        ["requests.get(\n  url,\n  verify=False,\n)"],
        ["requests.get(url, verify=bundle)", "def get(url, verify=False):\n  pass"],
    ),
    "mutable-default.python": (
        "python",
        ["def f(a, seen=[]):\n  seen.append(a)"],
        [
            "def f(a, seen=[]):\n  seen = list(seen)\n  seen.append(a)",
            "def f(a=[]):\n  return a",
        ],
    ),
    "sql-injection.js-request": (
        "js",
        ["const {id} = req.params;\ndb.query('SELECT * FROM t WHERE id = ' + id);"],
        [
            "db.query('SELECT * FROM t WHERE id = ?', [req.params.id]);",
            "db.query({text: 'SELECT $1', values: [req.params.id]});",
        ],
    ),
    "sql-injection.js-built": (
        "ts",
        ["const q: string = `SELECT a FROM t WHERE b = '${b}'`;"],
        [
            "sql`SELECT a FROM t WHERE b = ${b}`;",
            "q = `SELECT a FROM ${table} WHERE b = ?`;",
        ],
    ),
    "command-injection.js-request": (
        "js",
        [
            "const {exec} = require('child_process');\nconst c = req.query.c;\nexec(c);",
            *(
                handler(imports.replace("LIBRARY", library), call)
                for library in ("'child_process'", "'node:child_process'")
                for imports, call in [
                    ("const proc = require(LIBRARY)", "proc.exec"),
                    ("const proc = await import(LIBRARY)", "proc.exec"),
                    ("import proc from LIBRARY", "proc.exec"),
                    ("import * as proc from LIBRARY", "proc.exec"),
                    ("import {exec} from LIBRARY", "exec"),
                    ("import {spawn, exec as run} from LIBRARY", "run"),
                    ("import {execSync as run} from LIBRARY", "run"),
                    ("const {spawn, exec: run} = require(LIBRARY)", "run"),
                    ("const run = require(LIBRARY).exec", "run"),
                    ("const run = util.promisify(require(LIBRARY).exec)", "run"),
                    ("import {exec} from LIBRARY;\nconst run = promisify(exec)", "run"),
                    ("const cp = require(LIBRARY)", "util.promisify(cp.exec)"),
                    ("", "require('node:child_process').exec"),
                ]
            ),
            "cp.spawn(req.query.d, {shell: true});",
            "spawnSync('ls', [req.query.d], {cwd: a, shell: '/bin/bash'});",
            "cp.execFile(req.query.d, [], {shell: true}, done);",
            "cp.spawn('sh', ['-c', req.query.d]);",
            "exec(req.headers['x-d']);",
            "app.get('/', ({user, query}, res) => { exec(query.d); });",
            "exec(req.get('X-D'));",
            "app.get('/', auth, (r, s) => { exec(r.query.d); });",
        ],
        [
            handler("const proc = require('./patterns')", "proc.exec"),
            handler("import {execFile as run} from 'node:child_process'", "run"),
            handler("const run = util.promisify(cp.execFile)", "run"),
            "cp.spawn('ls', [req.query.d], {shell: false});",
            "cp.spawn('ls', {shell: true, cwd: req.query.d});",
            "cp.spawn('git', ['-c', req.query.d]);",
            "execFile('ls', [req.query.d]);",
            "/a/.exec(req.query.d);",
        ],
    ),
    "command-injection.js-built": (
        "js",
        ["execSync(`git show ${ref}`);", "spawn('sh', ['-c', 'ls ' + d]);"],
        [
            "exec('ls ' + '-l');",
            "exec(commands[a + 1]);",
            "execSync(`git status`);",
            "pattern.exec(a + b);",
        ],
    ),
    "code-injection.js-request": (
        "js",
        ["const e = req.body.e;\neval(e);"],
        ["JSON.parse(req.body.e);"],
    ),
    "code-injection.js-computed": (
        "js",
        ["eval(text);", "new Function('a', body);"],
        ["new Function('return this');", "redis.eval(script);"],
    ),
    "cross-site-scripting.js-response": (
        "js",
        ["const n = req.query.n;\nres.send(`<p>${n}`);"],
        ["res.send('<p>' + escape(req.query.n));", "res.send({n: req.query.n});"],
    ),
    "cross-site-scripting.js-location": (
        "js",
        ["const h = location.hash.slice(1);\nnode.innerHTML = h;"],
        [
            "node.textContent = location.hash;",
            "node.innerHTML = DOMPurify.sanitize(location.hash);",
        ],
    ),
    "cross-site-scripting.js-computed": (
        "js",
        [
            "node.innerHTML = `<b>${title}</b>`;",
            "const a = <p dangerouslySetInnerHTML={{__html: text}} />;",
        ],
        [
            "node.innerHTML = '';",
            "node.innerHTML = '<b class=\"a\">';",
            "node.innerHTML = DOMPurify.sanitize(text);",
        ],
    ),
    "path-traversal.js-request": (
        "js",
        ["const p = path.join(root, req.params.f);\nfs.readFileSync(p);"],
        [
            "res.sendFile(req.params.f, {root: dir});",
            "fs.writeFileSync('log', req.body);",
        ],
    ),
    "tls-verification-off.js": (
        "js",
        ["new https.Agent({\n  rejectUnauthorized: false,\n});"],
        ["new https.Agent({rejectUnauthorized: strict});"],
    ),
    "nan-comparison.js": (
        "js",
        ["if (a === NaN) {}"],
        ["if (Number.isNaN(a)) {}", "if (a === 'NaN') {}"],
    ),
    "sql-injection.go-request": (
        "go",
        [go('n := r.FormValue("n")\ndb.QueryContext(ctx, "SELECT * FROM " + n)')],
        [go('db.Query("SELECT 1 WHERE a = $1", r.FormValue("n"))')],
    ),
    "sql-injection.go-built": (
        "go",
        [go("q := fmt.Sprintf(\"SELECT a FROM t WHERE b = '%s'\", b)")],
        [go('q := fmt.Sprintf("SELECT a FROM %s WHERE b = $%d", table, n)')],
    ),
    "command-injection.go-request": (
        "go",
        [
            go('d := r.URL.Query().Get("d")\nexec.Command("sh", "-c", "ls " + d)'),
            go('exec.Command("sh", "-c", r.Header.Get("D"))'),
        ],
        [go('exec.Command("ls", r.FormValue("d"))')],
    ),
    "command-injection.go-computed": (
        "go",
        [go('exec.Command("/bin/sh", "-c", line)')],
        [
            go('exec.Command("sh", "-c", "ls | wc")'),
            go('exec.Command("git", "-c", setting)'),
        ],
    ),
    "path-traversal.go-request": (
        "go",
        [go('p := filepath.Join(root, r.FormValue("f"))\nos.ReadFile(p)')],
        [
            go('os.ReadFile(filepath.Base(r.FormValue("f")))'),
            go(
                'p := r.FormValue("f")\nif !filepath.IsLocal(p) {\nreturn\n}\nos.Open(p)'
            ),
        ],
    ),
    "cross-site-scripting.go-request": (
        "go",
        [go('page.Body = template.HTML(r.FormValue("b"))')],
        [go('page.Body = template.HTML(html.EscapeString(r.FormValue("b")))')],
    ),
    "tls-verification-off.go": (
        "go",
        [go("c := &tls.Config{InsecureSkipVerify: true}")],
        [go("c := &tls.Config{InsecureSkipVerify: insecure}")],
    ),
    "defer-before-check.go": (
        "go",
        [
            go(
                "res, err := http.Get(u)\ndefer res.Body.Close()\nif err != nil {\nreturn\n}"
            )
        ],
        [
            go(
                "res, err := http.Get(u)\nif err != nil {\nreturn\n}\ndefer res.Body.Close()"
            ),
            go("b, err := io.ReadAll(r.Body)\ndefer r.Body.Close()"),
        ],
    ),
    "buffer-overflow.c-input": (
        "c",
        [c("char b[8];\nchar *n = argv[1];\nstrcpy(b, n);")],
        [
            c('char b[8];\nstrcpy(b, "a");'),
            c("char *n = argv[1];\nchar *b = malloc(strlen(n) + 1);\nstrcpy(b, n);"),
        ],
    ),
    "command-injection.c-input": (
        "c",
        [c('char b[99];\nsnprintf(b, 99, "ls %s", argv[1]);\nsystem(b);')],
        [c('char b[99];\nsnprintf(b, 99, "sleep %d", atoi(argv[1]));\nsystem(b);')],
    ),
    "format-string.c-input": (
        "cpp",
        [c("char b[99];\nfgets(b, 99, stdin);\nfprintf(stderr, b);")],
        [c('fprintf(stderr, "%s", argv[1]);')],
    ),
    "use-after-free.c": (
        "c",
        [
            c("free(p);\nreturn p->size;", "struct s *p"),
            c("free(p);\nlog();\nfree(p);", "char *p"),
        ],
        [
            c("free(p->name);\nfree(p);", "struct s *p"),
            c("free(p);\np = next();\nreturn p->size;", "struct s *p"),
            c("if (bad()) {\nfree(p);\ndie();\n}\nreturn p->size;", "struct s *p"),
            c(
                "while (p) {\nstruct s *n = p->next;\nfree(p);\np = n;\n}",
                "struct s *p",
            ),
        ],
    ),
    "pointer-size.c": (
        "c",
        [
            c("memset(p, 0, sizeof(p));", "struct s *p"),
            c("char *b = malloc(9);\nmemset(b, 0, sizeof(b));"),
        ],
        [
            c("char b[9];\nmemset(b, 0, sizeof(b));"),
            c("char *b[9] = {0};\nmemset(b, 0, sizeof(b));"),
            c("memset(p, 0, sizeof(*p));", "struct s *p"),
        ],
    ),
    "dangling-pointer.cpp": (
        "cpp",
        ["const char *f() {\nstd::string s = name();\nreturn s.c_str();\n}"],
        [
            "const char *f() {\nstatic std::string s = name();\nreturn s.c_str();\n}",
            "std::string s;\nconst char *f() {\nreturn s.c_str();\n}",
            "std::string f() {\nstd::string s = name();\nreturn s.c_str();\n}",
        ],
    ),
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
