"""The cases of the rules for JavaScript."""


def handler(imports, call):
    return (
        f"{imports};\napp.get('/', (req, res) => {{\n{call}('ls ' + req.query.d);\n}});"
    )


CASES = {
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
        [
            'exist("from t where id=\'" + v + "\'");',
            "q += ` and name = '${v}'`;",
            "const q: string = `SELECT a FROM t WHERE b = '${b}'`;",
        ],
        [
            "sql`SELECT a FROM t WHERE b = ${b}`;",
            "q = `SELECT a FROM ${table} WHERE b = ?`;",
        ],
    ),
    "command-injection.js-request": (
        "js",
        [
            "http.createServer((q, s) => { exec('ls ' + q.url); });",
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
        [
            "function f(d) {\n  const line = `ls ${d}`;\n  exec(line);\n}",
            "function f(words) { execSync(words.join(' ')); }",
            "function f(d) { let line = 'ls '; line += d; exec(line); }",
            "execSync(`git show ${ref}`);",
            "spawn('sh', ['-c', 'ls ' + d]);",
        ],
        [
            "function f(d) { exec(`ls ${quote(d)}`); }",
            "function f(d) { execFile('ls', ['-l' + d]); }",
            "exec('ls ' + '-l');",
            "exec(commands[a + 1]);",
            "execSync(`git status`);",
            "pattern.exec(a + b);",
        ],
    ),
    "code-injection.js-request": (
        "js",
        ["ejs.render(req.body.page, {});", "const e = req.body.e;\neval(e);"],
        ["ejs.render(page, req.body);", "JSON.parse(req.body.e);"],
    ),
    "code-injection.js-computed": (
        "js",
        [
            "Function('a', source)(1);",
            "vm.runInNewContext(source);",
            "eval(text);",
            "new Function('a', body);",
        ],
        [
            "Function('return this')();",
            "new Function('return this');",
            "redis.eval(script);",
        ],
    ),
    "cross-site-scripting.js-response": (
        "js",
        [
            "function f(req, res) {\n  const p = decodeURIComponent(req.url);\n  const page = 'No ' + p;\n  res.end(page);\n}",
            "const n = req.query.n;\nres.send(`<p>${n}`);",
        ],
        [
            "function f(req, res) {\n  res.setHeader('Content-Type', 'text/plain');\n  res.end('No ' + req.url);\n}",
            "res.send('<p>' + escape(req.query.n));",
            "res.send({n: req.query.n});",
        ],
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
        [
            "const give = (res, p) => res.download(p);\nfunction f(req, res) { give(res, req.query.f); }",
            "app.get('/', (req, res) => {\n  const name = req.query.f;\n  const file = `${root}/${name}`;\n  res.download(file);\n});",
            "app.get('/', (req, res) => {\n  const {file} = req.params;\n  res.status(200).download(path.join(root, file), 'a.txt');\n});",
            "function f(req, res) {\n  let p;\n  p = req.body.p || 'a';\n  return res.download(p, (e) => {});\n}",
            "function f(req, res) {\n  const p = path.join(root, url.parse(req.url).pathname);\n  fs.stat(p, done);\n}",
            "const p = path.join(root, req.params.f);\nfs.readFileSync(p);",
        ],
        [
            "const give = (res, p) => res.download(p);\nfunction f(req, res) { give(res, path.basename(req.query.f)); }",
            "res.download(file, req.query.name);",
            "function f(req, res) {\n  const p = path.resolve(root, req.query.f);\n  if (!p.startsWith(root + path.sep)) return;\n  res.download(p);\n}",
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
    "sql-injection.js-run": (
        "js",
        [
            "db.query(`attach '${p}' as x`);",
            'const q = "alter user u password \'" + p + "\'";\ndb.query(q);',
        ],
        ["db.query(`drop table ${t}`);", "log(`cannot attach '${p}'`);"],
    ),
    "nosql-injection.js-request": (
        "js",
        [
            "users.findOne(req.body);",
            "users.find({$where: 'this.a == ' + req.query.a});",
        ],
        ["users.findOne({a: String(req.body.a)});"],
    ),
    "regex-injection.js-request": (
        "js",
        ["new RegExp('^' + req.query.q);"],
        ["new RegExp(escapeRegExp(req.query.q));"],
    ),
    "cross-site-scripting.js-file-name": (
        "js",
        [
            "fs.readdir(d, (e, names) => {\n  names.forEach((n) => { page += '<li>' + n; });\n});"
        ],
        [
            "fs.readdir(d, (e, names) => {\n  names.forEach((n) => { page += '<li>' + escape(n); });\n});"
        ],
    ),
    "cross-site-scripting.js-markup": (
        "js",
        ["list.append('<li>' + user.name + '</li>');", '$(`<a title="${title}">`);'],
        [
            "list.append('<li>' + escapeHtml(name) + '</li>');",
            "list.append('<li>' + '</li>');",
        ],
    ),
    "cross-site-scripting.js-page-text": (
        "js",
        [
            "function f(a) {\n  const t = a.attr('data-target');\n  $(t).show();\n}",
            "b.html(a.text());",
        ],
        ["b.text(a.text());", "$('#' + a.attr('data-id'));"],
    ),
    "incomplete-escaping.js-first-only": (
        "js",
        [
            't.replace("\'", "\\\\\'");',
            "t.replace(/</, '&lt;');",
            "p.replace('../', '');",
        ],
        ["t.replace(/</g, '&lt;');", "t.replace('a', '');"],
    ),
    "incomplete-escaping.js-stripped": (
        "js",
        ["t.replace(/<script.*?>/gi, '');", "p.replace(/\\.\\.\\//g, '');"],
        ["t.replace(/<b>/g, '');"],
    ),
    "incomplete-escaping.js-scheme": (
        "js",
        ["if (u.startsWith('javascript:')) return;"],
        ["if (u.startsWith('javascript:') || u.startsWith('data:')) return;"],
    ),
    "open-redirect.js-request": (
        "js",
        ["res.redirect(req.query.next);", "res.redirect(301, req.url + '/');"],
        [
            "res.redirect('/find?q=' + req.query.q);",
            "function f() {\n  const u = req.query.u;\n  if (isSafeUrl(u)) res.redirect(u);\n}",
        ],
    ),
    "request-forgery.js-request": (
        "js",
        ["fetch(req.query.u);", "axios({url: req.body.u});"],
        [
            "fetch(`https://a.invalid/${req.query.u}`);",
            "axios({url: api, data: req.body});",
            "fetch(request.url);",
        ],
    ),
    "cross-origin-access.js-request": (
        "js",
        ["app.use(cors({origin: true, credentials: true}));"],
        ["app.use(cors({origin: sites, credentials: true}));"],
    ),
    "path-traversal.js-archive": (
        "js",
        [
            "zip.on('entry', (e) => { e.pipe(fs.createWriteStream(path.join(d, e.path))); });",
            "fs.writeFileSync(d + e.entryName, data);",
        ],
        ["fs.writeFileSync(d + path.basename(e.entryName), data);"],
    ),
    "uninitialized-memory.js": (
        "js",
        ["new Buffer(options.auth);"],
        ["new Buffer('a');", "Buffer.from(options.auth);"],
    ),
    "weak-random.js": (
        "js",
        ["function makeToken() { return Math.random().toString(36); }"],
        ["function delay() { return Math.random(); }"],
    ),
    "xml-external-entity.js": (
        "js",
        ["libxml.parseXml(text, {noent: true});"],
        ["libxml.parseXml(text, {noent: false});"],
    ),
}
