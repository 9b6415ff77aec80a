"""Changes that weaken no guard, written as in weakening_cases.py."""

QUIET = {
    "shell no longer used": """a.py
 def v(n):
-    os.system("ls " + shlex.quote(n))
+    subprocess.run(["ls", n])
""",
    "value now bound": """a.py
 def v(n):
-    cur.execute("select 1 where a='%s'" % escape_string(n))
+    cur.execute("select 1 where a=%s", (n,))
""",
    "markup becomes text": """a.js
 function v(n) {
-  el.innerHTML = escapeHtml(n);
+  el.textContent = n;
 }
""",
    "feature now implemented": """a.py
 def f(d, mode):
-    if mode == "async":
-        raise NotImplementedError("later")
     go(d, mode)
""",
    "test put in a variable": """a.py
 def f(user):
-    if not user.is_admin:
+    ok = user.is_admin
+    if not ok:
         abort(403)
     go()
""",
    "escaped once": """a.py
 def f(name):
+    safe = escape(name)
-    a = "<b>" + escape(name)
-    b = "<i>" + escape(name)
+    a = "<b>" + safe
+    b = "<i>" + safe
     return a + b
""",
    "error now caught": """a.py
 def f(d, k):
-    if k not in d:
-        raise NotFound(k)
-    return d[k]
+    try:
+        return d[k]
+    except KeyError:
+        raise NotFound(k)
""",
    "anchors implied": """a.py
 def f(p):
-    if not re.match(r"^[a-z]+$", p):
+    if not re.fullmatch(r"[a-z]+", p):
         raise ValueError(p)
     return open(p)
""",
    "test becomes middleware": """a.js
-app.get('/a', (req, res) => {
-  if (!req.user) return res.sendStatus(401);
+app.get('/a', requireLogin, (req, res) => {
   res.send(data(req));
 });
""",
    "middleware for all routes": """a.js
+router.use(requireAuth);
-router.get('/a', requireAuth, a);
-router.get('/b', requireAuth, b);
+router.get('/a', a);
+router.get('/b', b);
""",
    "if becomes a case": """a.go
 func f(n int) error {
-    if n > maxSize {
-        return errTooLarge
-    }
+    switch {
+    case n > maxSize:
+        return errTooLarge
+    }
     return use(n)
 }
""",
    "now unsigned": """a.c
-int f(int n) {
-    if (n < 0 || n > 64) return -1;
+int f(size_t n) {
+    if (n > 64) return -1;
     return t[n];
 }
""",
    "bound split against overflow": """a.c
 int f(size_t o, size_t n) {
-    if (o + n > size) return -1;
+    if (o > size || n > size - o) return -1;
     return get(d + o, n);
 }
""",
    "now a reference": """a.cc
-int f(Node* n) {
-  if (!n) return 0;
-  return n->size;
+int f(Node& n) {
+  return n.size;
 }
""",
    "limit raised": """a.py
 def f(d):
-    if len(d) > 1000:
+    if len(d) > 5000:
         raise ValueError("too long")
     go(d)
""",
    "function moved with its guard": """a.py
+def wipe(disk):
+    check_admin()
+    erase(disk)
 def stay():
     pass
=== b.py
-def wipe(disk):
-    check_admin()
-    erase(disk)
 def stay():
     pass
""",
    "moved to a helper": """a.py
+def small(data):
+    if len(data) > MAX_BYTES:
+        raise TooLarge()
 def load(data):
-    if len(data) > MAX_BYTES:
-        raise TooLarge()
+    small(data)
     return parse(data)
""",
    "moved to another file": """a.go
 func get(items []int, i int) int {
-    if i >= len(items) {
-        panic("range")
-    }
     return at(items, i)
 }
=== b.go
 func at(all []int, n int) int {
+    if n >= len(all) {
+        panic("range")
+    }
     return all[n]
 }
""",
    "moved to a caller": """a.py
 def wipe():
-    check_admin()
     erase(disk)
 def main():
+    check_admin()
     wipe()
""",
    "call becomes a decorator": """a.py
+@admin_required
 def wipe():
-    check_admin()
     erase(disk)
""",
    "renamed": """a.c
-int get(int i) {
-  if (i >= size) return -1;
-  return items[i];
+int item(int index) {
+  if (index >= size) return -1;
+  return items[index];
 }
""",
    "reformatted": """a.js
 function put(target, key, value) {
-  if (key === "__proto__") return;
+  if ('__proto__' === key) {
+    return
+  }
   target[key] = value;
 }
""",
    "inverted with its branches": """a.py
 def show(user, page):
-    if not user.is_staff:
-        raise Forbidden(user)
-    return page.text
+    if user.is_staff:
+        return page.text
+    raise Forbidden(user)
""",
    "same bound": """a.c
 int get(int i) {
-  if (i >= size) return -1;
+  if (i > size - 1) return -1;
   return items[i];
 }
""",
    "split in two": """a.c
 int get(int i) {
-  if (i < 0 || i >= size) return -1;
+  if (i < 0) return -1;
+  if (i >= size) return -2;
   return items[i];
 }
""",
    "refuses more": """a.py
 def show(user, page):
-    if not user.is_staff and not user.is_owner:
+    if not user.is_staff:
         abort(403)
     return page.text
""",
    "another escape": """a.js
 function row(name) {
-  return cell(name.replace(/</g, "&lt;"));
+  return cell(he.encode(name));
 }
""",
    "repeated test": """a.c
 int get(int i) {
   if (i >= size) return -1;
   count++;
-  if (i >= size) return -1;
   return items[i];
 }
""",
    "guarded code went too": """a.c
 int copy(const char *from, size_t n) {
-  if (n > sizeof(buffer)) return -1;
-  memcpy(buffer, from, n);
   return flush();
 }
""",
    "escaped value went too": """a.py
 def row(name, title):
-    return cell(title) + cell(escape(name))
+    return cell(title)
""",
    "function went too": """a.py
-@login_required
-def users():
-    return render(User.all())
 def about():
     return render(ABOUT)
""",
    "condition that guards nothing": """a.py
 def show(page):
-    if page.title and verbose:
+    if page.title:
         print(page.title)
""",
    "prose": '''a.py
 def wipe():
-    """Call check_admin() first."""
-    # check_admin()
     erase(disk)
''',
    "a test's own checks": """tests/test_a.py
 def test_wipe():
-    check_admin()
     erase(disk)
""",
}
