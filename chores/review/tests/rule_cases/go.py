"""The cases of the rules for Go."""


def go(body):
    return f"package p\nfunc f(w http.ResponseWriter, r *http.Request) {{\n{body}\n}}"


CASES = {
    "sql-injection.go-request": (
        "go",
        [
            go('exist(1, r.FormValue("n"))')
            + '\nfunc exist(n int, q string) bool {\nreturn db.QueryRow("select 1 " + q) != nil\n}',
            go('db.Order(c.Query("sort"))'),
            go("var in Input\njson.NewDecoder(r.Body).Decode(&in)\ndb.Exec(in.Text)"),
            go('n := r.FormValue("n")\ndb.QueryContext(ctx, "SELECT * FROM " + n)'),
        ],
        [
            go('db.Where("a = ?", c.Query("a"))'),
            go('db.Where(&User{Name: c.Query("a")})'),
            go('db.Query("SELECT 1 WHERE a = $1", r.FormValue("n"))'),
        ],
    ),
    "sql-injection.go-built": (
        "go",
        [
            go('exist("from t where id=\'" + v + "\'")'),
            go("count(fmt.Sprintf(\"from t where id = '%s'\", v))"),
            go('q += " AND name LIKE \'%" + v + "%\'"'),
            go("q := fmt.Sprintf(\"SELECT a FROM t WHERE b = '%s'\", b)"),
        ],
        [
            go('exist("from t where id = ?", v)'),
            go('exist("from " + table + " where id = ?", v)'),
            go('q := fmt.Sprintf("SELECT a FROM %s WHERE b = $%d", table, n)'),
        ],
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
        [
            go('os.Open(r.URL.Path[len("/files/"):])'),
            go('p := r.FormValue("f")\nos.Open(p[1 : len(p)-1])'),
            go("os.Open(root + r.URL.Path)"),
            go('p := filepath.Join(root, r.FormValue("f"))\nos.ReadFile(p)'),
        ],
        [
            go('os.ReadFile(filepath.Base(r.FormValue("f")))'),
            go(
                'p := r.FormValue("f")\nif !filepath.IsLocal(p) {\nreturn\n}\nos.Open(p)'
            ),
        ],
    ),
    "cross-site-scripting.go-request": (
        "go",
        [
            go('fmt.Fprintf(w, "<p>%s</p>", r.FormValue("n"))'),
            go('page.Body = template.HTML(r.FormValue("b"))'),
        ],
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
    "sql-injection.go-run": (
        "go",
        [
            go("db.Exec(fmt.Sprintf(\"attach '%s' as x\", p))"),
            go('db.Where("name = \'" + p + "\'")'),
        ],
        [
            go('db.Exec(fmt.Sprintf("drop table %s", t))'),
            go('log.Print("no file \'" + p + "\'")'),
        ],
    ),
    "path-traversal.go-archive": (
        "go",
        [
            go("for _, f := range z.File {\nos.Create(filepath.Join(d, f.Name))\n}"),
            go("for {\nh, err := tr.Next()\nos.Create(filepath.Join(d, h.Name))\n}"),
        ],
        [
            go(
                "for {\nh, err := tr.Next()\nif !filepath.IsLocal(h.Name) {\nreturn\n}\nos.Create(filepath.Join(d, h.Name))\n}"
            ),
            go(
                "for {\nh, err := tr.Next()\np := filepath.Join(d, h.Name)\nif !strings.HasPrefix(p, d) {\nreturn\n}\nos.Create(p)\n}"
            ),
        ],
    ),
    "cross-site-scripting.go-marked-safe": (
        "go",
        [go('t := template.HTML(fmt.Sprintf("<b>%s</b>", name))')],
        [go('t := template.HTML(fmt.Sprintf("<b>%s</b>", html.EscapeString(name)))')],
    ),
    "open-redirect.go-request": (
        "go",
        [go('http.Redirect(w, r, r.FormValue("next"), 302)')],
        [go('http.Redirect(w, r, "/find?q="+r.FormValue("q"), 302)')],
    ),
    "request-forgery.go-request": (
        "go",
        [go('http.Get(r.FormValue("u"))')],
        [go('http.Get("https://a.invalid/" + r.FormValue("u"))')],
    ),
    "unbounded-allocation.go": (
        "go",
        [go("n := binary.BigEndian.Uint32(b)\nb = make([]byte, n)")],
        [
            go(
                "n := binary.BigEndian.Uint32(b)\nif n > limit {\nreturn\n}\nb = make([]byte, n)"
            )
        ],
    ),
    "weak-random.go": (
        "go",
        [go("token := fmt.Sprint(rand.Int63())")],
        [go("delay := rand.Intn(9)")],
    ),
}
