"""The cases of the rules for Python."""


def view(route, parameters, command):
    return f"@app.{route}\ndef f({parameters}):\n  os.system('ls ' + {command})"


def page(body):
    return "@app.route('/')\ndef f():\n  " + body.replace("\n", "\n  ")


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
            "count(f\"from t where id='{v}'\")",
            'q += " and name like \'%" + v + "%\'"',
            "exist(\"from t where id='%s'\" % v)",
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
            "log(f\"failed and retried '{v}'\")",
            "q = f'SELECT a FROM {table} WHERE b = ?'",
            "db.execute('SELECT a FROM t WHERE b = %s', [b])",
            "db.execute(f'SELECT a FROM {table} WHERE b = %s', [b])",
            "s = f'Select a file from {place}'",
        ],
    ),
    "command-injection.python-request": (
        "python",
        [
            "class H:\n  def get(self):\n    os.system(self.get_argument('d'))",
            "class H:\n  def do_GET(self):\n    os.system(self.path)",
            "async def f(request):\n  os.system(request.match_info['d'])",
            "a = []\na.append(request.args['d'])\nos.system(' '.join(a))",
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
        [
            "open(request.path[1:])",
            "p = request.args['f'][:]\nopen(p[len('a:'):-1])",
            "def load(root, name):\n  return open(root + name)\ndef f():\n  load(ROOT, request.args['f'])",
            "class V:\n  def load(self, name):\n    read(path=name)\n  def get(self):\n    self.load(request.args['f'])\ndef read(mode='r', path=''):\n  open(path)",
            "p = Path(root) / request.args['f']\np.write_text(t)",
            "def f():\n  f = request.files['f']\n  f.save(os.path.join(root, f.filename))",
            "def f():\n  p = os.path.join(root, request.args['f'])\n  if p.startswith(root):\n    open(p)",
            "p = os.path.join(ROOT, request.args['f'])\nopen(p)",
        ],
        [
            "open(name[:request.args['n']])",
            "t = rows[:, 1][::2]",
            "def load(root, name):\n  return open(root)\ndef f():\n  load(join(a, b), request.args['f'])",
            "def load(name):\n  return open(secure_filename(name))\ndef f():\n  load(request.args['f'])",
            "def load(name):\n  load(name)\n  open(ROOT)\ndef f():\n  load(request.args['f'])",
            "def f():\n  p = os.path.realpath(request.args['f'])\n  if p.startswith(root):\n    open(p)",
            "def f():\n  p = request.args['f']\n  if '..' in p:\n    return\n  open(root + p)",
            "open(Upload.objects.get(id=request.GET['id']).path)",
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
    "sql-injection.python-run": (
        "python",
        [
            "engine.execute(\"attach '{}' as x\".format(p))",
            "engine.execute(\"attach '{p}' as x\".format(p=p))",
            "q = f\"create user u password '{p}'\"\ndb.execute(text(q))",
            "db.executescript(\"vacuum into '%s'\" % p)",
            'db.execute("pragma key = \'" + key + "\'")',
            'db.execute(f"set role = {role}")',
        ],
        [
            'db.execute("attach ? as x", [p])',
            'db.execute(f"drop table {table}")',
            'db.execute(f"pragma user_version = {int(n)}")',
            'db.execute(f"pragma user_version = {VERSION}")',
            "print(\"cannot attach '{}'\".format(p))",
            'db.execute(f"select a from {table} where b = %s", [f"x={b}"])',
        ],
    ),
    "code-injection.python-template": (
        "python",
        [
            "from jinja2 import Template\nTemplate(f'Hello {name}').render()",
            "flask.render_template_string('<p>' + name)",
        ],
        ["jinja2.Template('Hello {{ name }}')", "jinja2.Template(source)"],
    ),
    "xpath-injection.python-request": (
        "python",
        ["tree.xpath(f\"//a[@id='{request.args[0]}']\")"],
        ["tree.xpath('//a[@id=$v]', v=request.args[0])"],
    ),
    "ldap-injection.python-request": (
        "python",
        ["conn.search(base, f'(uid={request.args[0]})')"],
        [
            "conn.search(base, f'(uid={escape_filter_chars(request.args[0])})')",
            "re.search(word, request.args[0])",
        ],
    ),
    "regex-injection.python-request": (
        "python",
        ["re.search(request.args['q'], text)"],
        [
            "re.search(re.escape(request.args['q']), text)",
            "re.search('a', request.args['q'])",
        ],
    ),
    "xml-external-entity.python": (
        "python",
        [
            "etree.XMLParser(resolve_entities=True)",
            "p.setFeature(xml.sax.handler.feature_external_ges, True)",
        ],
        ["etree.XMLParser(resolve_entities=False)"],
    ),
    "path-traversal.python-tar": (
        "python",
        ["with tarfile.open(p) as t:\n  t.extractall(d)"],
        [
            "with tarfile.open(p) as t:\n  t.extractall(d, filter='data')",
            "zipfile.ZipFile(p).extractall(d)",
        ],
    ),
    "path-traversal.python-archive": (
        "python",
        ["for n in z.namelist():\n  open(os.path.join(d, n), 'wb')"],
        [
            "for n in z.namelist():\n  z.extract(n, d)",
            "for n in z.namelist():\n  open(os.path.basename(n), 'wb')",
        ],
    ),
    "cross-site-scripting.python-request": (
        "python",
        [
            page("return f'<p>{request.args[0]}'"),
            page("t = ''\nt += f'<p>{request.args[0]}'\nreturn t"),
            "def f(request):\n  return HttpResponse('<p>' + request.GET['n'])",
        ],
        [
            page("return f'<p>{escape(request.args[0])}'"),
            page("return {'a': f'<p>{request.args[0]}'}"),
            page("r = jsonify(f'a{request.args[0]}')\nreturn r"),
            page("r = find(request.args[0])\nreturn r"),
            "HttpResponse('a' + request.GET['n'], content_type='text/plain')",
        ],
    ),
    "cross-site-scripting.python-marked-safe": (
        "python",
        ["mark_safe(f'<b>{user.name}</b>')", "t = '<b>%s</b>' % name\nMarkup(t)"],
        [
            "mark_safe(f'<b>{escape(name)}</b>')",
            "Markup('<b>{}</b>').format(name)",
            "format_html('<b>{}</b>', name)",
        ],
    ),
    "cross-site-scripting.python-autoescape": (
        "python",
        ["jinja2.Environment(loader=l).get_template('a.html')"],
        [
            "jinja2.Environment(loader=l, autoescape=True).get_template('a.html')",
            "jinja2.Environment(loader=l).get_template('a.conf')",
        ],
    ),
    "open-redirect.python-request": (
        "python",
        [
            "redirect(request.args.get('next'))",
            "self.redirect(self.get_argument('next'))",
        ],
        [
            "redirect(url_for('a', q=request.args['q']))",
            "redirect('/find?q=' + request.args['q'])",
            "redirect(request.url)",
            "def f():\n  u = request.args['u']\n  if is_safe_url(u):\n    return redirect(u)",
            "def f():\n  u = request.args['u']\n  p = urlparse(u)\n  if p.netloc != HOST:\n    return\n  return redirect(u)",
        ],
    ),
    "insecure-cookie.python": (
        "python",
        ["r.set_cookie('id', v, secure=False)"],
        ["r.set_cookie('id', v, secure=True)"],
    ),
    "weak-random.python": (
        "python",
        [
            "token = ''.join(random.choice(letters) for _ in range(9))",
            "def new_password():\n  return str(random.getrandbits(64))",
            "n = random.random()\nsession['id'] = str(n)",
        ],
        ["delay = random.random()", "token = random.SystemRandom().choice(letters)"],
    ),
}
