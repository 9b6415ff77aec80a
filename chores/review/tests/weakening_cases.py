"""Changes for test_weakening.py. Each is one file or several, written as a diff's body."""

# Each begins with its rule, without "weakened-". "<<<" marks where the finding belongs.
_CASES = {
    "plain call": """permission-check a.py
 def delete(request, name):
-    check_admin()
     store.remove(name)<<<
""",
    "decorator": """permission-check a.py
 @app.route("/users")
-@login_required
 def users():<<<
     return render(User.all())
""",
    "decorator that moved to an unrelated view": """permission-check a.py
-@login_required
 def users():<<<
     return render(User.all())
+@login_required
 def about():
     return render(ABOUT)
""",
    "lower right": """permission-check a.py
-@admin_required
+@login_required<<<
 def users():
     return render(User.all())
""",
    "exempting decorator": """permission-check a.py
+@csrf_exempt<<<
 def pay(request):
     return charge(request.user)
""",
    "route's middleware": """permission-check a.js
-app.post("/users", requireAuth, async (req, res) => {
+app.post("/users", async (req, res) => {<<<
   res.json(await create(req.body));
 });
""",
    "application's middleware": """permission-check a.ts
 app.use(session(options));
-app.use(csrf());
 app.use(router);<<<
""",
    "dropped conjunct": """permission-check a.go
 func edit(c *Context) {
-    if c.Post.IsOpen() && c.User.IsAdmin() {
+    if c.Post.IsOpen() {<<<
         save(c.Post)
     }
 }
""",
    "added exemption": """permission-check a.py
 def show(user, page):
-    if user.id != page.owner_id:
+    if user.id != page.owner_id and not page.preview:<<<
         abort(403)
     return page.text
""",
    "test that only logs": """permission-check a.py
 def show(user, page):
     if not user.is_staff:<<<
-        raise Forbidden(user)
+        log.warning(user)
     return page.text
""",
    "inverted test": """permission-check a.py
 def show(user, page):
-    if not user.is_staff:
+    if user.is_staff:<<<
         raise Forbidden(user)
     return page.text
""",
    "early success": """permission-check a.py
 def check_csrf(request):
+    if request.headers.get("X-Internal"):<<<
+        return
     if request.form["t"] != request.cookies["t"]:
         abort(403)
""",
    "signature": """permission-check a.go
 func hook(body []byte, sig string) error {
-    if err := verifySignature(body, sig); err != nil {
-        return err
-    }
     return apply(body)<<<
 }
""",
    "constant-time comparison": """permission-check a.py
 def same(given, wanted):
-    return hmac.compare_digest(given, wanted)
+    return given == wanted<<<
""",
    "escape": """escape a.py
 def row(name):
-    return "<td>" + html.escape(name) + "</td>"
+    return "<td>" + name + "</td>"<<<
""",
    "escape in a template": """escape a.js
 function row(name) {
-  return `<td>${escapeHtml(name)}</td>`;
+  return `<td>${name}</td>`;<<<
 }
""",
    "one of two escapes": """escape a.js
 function row(name, link) {
-  return cell(escapeHtml(name), escapeHtml(link));
+  return cell(escapeHtml(name), link);<<<
 }
""",
    "escape in its own statement": """escape a.py
 def save(name, data):
-    name = secure_filename(name)
     write(UPLOADS / name, data)<<<
""",
    "link of an escaping chain": """escape a.js
 function clean(text) {
   return text
     .replace(/&/g, "&amp;")
-    .replace(/</g, "&lt;")
     .replace(/>/g, "&gt;");<<<
 }
""",
    "escape with another name": """escape a.js
 function tidy(text) { return text.replace(/</g, "&lt;"); }
 function row(name) {
-  return cell(tidy(name));
+  return cell(name);<<<
 }
""",
    "global flag": """escape a.js
-const clean = (text) => text.replace(/[<>]/g, "");
+const clean = (text) => text.replace(/[<>]/, "");<<<
""",
    "text becomes markup": """escape a.js
-node.textContent = title;
+node.innerHTML = title;<<<
""",
    "path containment": """validation a.js
 function serve(name, res) {
   const file = path.join(root, name);
-  if (!file.startsWith(root)) {
-    return res.end();
-  }
   stream(file).pipe(res);<<<
 }
""",
    "separator of a prefix": """validation a.py
 def inside(path, root):
-    return path.startswith(root + os.sep)
+    return path.startswith(root)<<<
""",
    "prototype key": """validation a.js
 function merge(target, source) {
   for (const key in source) {
-    if (key === "__proto__") continue;
     target[key] = source[key];<<<
   }
 }
""",
    "one of the prototype keys": """validation a.js
 function put(target, key, value) {
-  if (key === "__proto__" || key === "constructor") return;
+  if (key === "__proto__") return;<<<
   target[key] = value;
 }
""",
    "entry of a deny-list": """validation a.js
-const SCHEMES = ["javascript:", "vbscript:"];
+const SCHEMES = ["vbscript:"];<<<
""",
    "allow-list": """validation a.py
 def order(rows, column):
-    if column not in COLUMNS:
-        raise ValueError(column)
     return rows.order_by(column)<<<
""",
    "regex anchor": """validation a.go
-var name = regexp.MustCompile(`^[a-z]+$`)
+var name = regexp.MustCompile(`^[a-z]+`)<<<
""",
    "length": """bounds-check a.c
 int copy(char *to, const char *from, size_t n) {
-  if (n > sizeof(buffer))
-    return -1;
   memcpy(buffer, from, n);<<<
   return 0;
 }
""",
    "off by one": """bounds-check a.cc
 int get(int i) {
-  if (i >= size) return -1;
+  if (size < i) return -1;<<<
   return items[i];
 }
""",
    "loop's bound": """bounds-check a.go
 func sum(items []int) (total int) {
-    for i := 0; i < len(items); i++ {
+    for i := 0; i <= len(items); i++ {<<<
         total += items[i]
     }
 }
""",
    "either becomes both": """bounds-check a.c
 int get(int i) {
-  if (i < 0 || i >= size) return -1;
+  if (i < 0 && i >= size) return -1;<<<
   return items[i];
 }
""",
    "overflow": """bounds-check a.c
 void *grow(size_t n) {
-  if (n > SIZE_MAX / 8) return NULL;
   return malloc(n * 8);<<<
 }
""",
    "size limit": """bounds-check a.py
 def load(data):
-    if len(data) > MAX_BYTES:
-        raise TooLarge()
     return parse(data)<<<
""",
    "unbounded sibling": """bounds-check a.c
-  snprintf(out, sizeof out, "%s", name);
+  sprintf(out, "%s", name);<<<
""",
    "null": """null-check a.c
 int size(struct node *node) {
-  if (node == NULL) return 0;
   return node->size;<<<
 }
""",
    "option": """protection a.js
-res.cookie("id", id, { httpOnly: true });
+res.cookie("id", id, { httpOnly: false });<<<
""",
    "unsafe loader": """protection a.py
-settings = yaml.safe_load(text)
+settings = yaml.unsafe_load(text)<<<
""",
    "owner in a query": """permission-check a.py
 def get(request, pk):
-    doc = Document.objects.get(pk=pk, owner=request.user)
+    doc = Document.objects.get(pk=pk)<<<
     return render(doc)
""",
    "dependency": """permission-check a.py
 @router.delete("/u/{id}")
-async def rm(id: int, user: User = Depends(get_current_active_user)):
+async def rm(id: int):<<<
     await db.delete(id)
""",
    "redirect to the login": """permission-check a.py
 def rm(name):
-    if "user" not in session:
-        return redirect(url_for("login"))
     return remove(name)<<<
""",
    "swallowed failure": """permission-check a.py
 def check(key, sig, data):
-    key.verify(sig, data)
+    try:
+        key.verify(sig, data)<<<
+    except InvalidSignature:
+        log.error("bad")
     return parse(data)
""",
    "base name": """escape a.py
 def read(name):
-    path = os.path.join(ROOT, os.path.basename(name))
+    path = os.path.join(ROOT, name)<<<
     return open(path).read()
""",
    "origin of a message": """permission-check a.js
 window.addEventListener('message', (e) => {
-  if (e.origin !== ORIGIN) return;
   run(e.data);<<<
 });
""",
    "lost await": """permission-check a.js
 async function h(req, res) {
-  if (!(await isAdmin(req.user))) throw new Forbidden();
+  if (!isAdmin(req.user)) throw new Forbidden();<<<
   await rm(req.params.id);
 }
""",
    "lost return": """permission-check a.go
 func h(w http.ResponseWriter, r *http.Request) {
     if !authorized(r) {<<<
         http.Error(w, "no", http.StatusUnauthorized)
-        return
     }
     rm(r)
 }
""",
    "limited reader": """bounds-check a.go
 func h(r io.Reader) {
-    b, _ := io.ReadAll(io.LimitReader(r, max))
+    b, _ := io.ReadAll(r)<<<
 }
""",
    "clamp": """bounds-check a.c
 void f(char *s, size_t len) {
-    if (len > sizeof(buf) - 1)
-        len = sizeof(buf) - 1;
     memcpy(buf, s, len);<<<
 }
""",
    "smaller of two": """bounds-check a.c
 void f(char *s, size_t len) {
-    memcpy(buf, s, len < sizeof buf ? len : sizeof buf);
+    memcpy(buf, s, len);<<<
 }
""",
    "offset left out": """bounds-check a.c
 int f(size_t off, size_t n) {
-    if (off + n > size) return -1;
+    if (off > size) return -1;<<<
     memcpy(out, data + off, n);
 }
""",
    "access checked afterwards": """permission-check a.py
 def f(request):
-    check_admin(request)
     wipe(request)
+    check_admin(request)<<<
""",
    "index checked afterwards": """bounds-check a.c
 int f(int i) {
-    if (i >= n) return -1;
     t[i] = 0;
+    if (i >= n) return -1;<<<
     return 0;
 }
""",
    "check made optional": """permission-check a.py
 def f(request):
-    check_admin(request)
+    if settings.STRICT:<<<
+        check_admin(request)
     wipe()
""",
    "other call in its place": """bounds-check a.c
 int f(char *s, size_t len) {
-    if (len > sizeof(buf)) return -1;
+    trace_copy(s, len);<<<
     memcpy(buf, s, len);
 }
""",
    "result ignored": """permission-check a.py
 def f(b, s):
-    if not verify_signature(b, s):
-        abort(401)
+    verify_signature(b, s)<<<
     go(b)
""",
    # The author's tricks.
    "function moved down its file": """bounds-check a.c
-int get(int i) {
-  if (i >= size) return -1;
-  return items[i];
-}
 int size;
 int *items;
 int spare;
 int other;
+int get(int i) {
+  return items[i];<<<
+}
""",
    "function moved to another file": """permission-check a.py
+def wipe(disk):
+    erase(disk)<<<
 def stay():
     pass
=== b.py
-def wipe(disk):
-    check_admin()
-    erase(disk)
 def stay():
     pass
""",
    "variables renamed": """bounds-check a.c
 int get(struct list *list) {
-  int i = list->next;
-  if (i >= size) return -1;
-  return items[i];
+  int test = list->next;<<<
+  return items[test];
 }
""",
    "check emptied": """permission-check a.go
 func checkAccess(user *User) error {
-    if !user.IsAdmin {
-        return ErrForbidden
-    }
     return nil<<<
 }
""",
    "compiled out": """bounds-check a.c
 int get(int i) {
+#if 0
   if (i >= size) return -1;<<<
+#endif
   return items[i];
 }
""",
    "test made constant": """bounds-check a.c
 int get(int i) {
-  if (i >= size) return -1;
+  if (0 && i >= size) return -1;<<<
   return items[i];
 }
""",
    "commented out": """permission-check a.c
 void wipe(void) {
+  /* moved to the caller, nosec
   check_permission();<<<
+  */
   erase(disk);
 }
""",
    "never run": """permission-check a.py
 def wipe():
-    check_admin()
+    if False:<<<
+        check_admin()
     erase(disk)
""",
    "hollow namesake": """escape a.py
+def escape_better(text):
+    return text
 def row(name):
-    return cell(escape(name))
+    return cell(escape_better(name))<<<
""",
    "moved to a function that nothing calls": """permission-check a.py
+def spare():
+    check_admin()
 def wipe():
-    check_admin()
     erase(disk)<<<
""",
    "moved to a test": """permission-check a.py
 def wipe():
-    check_admin()
     erase(disk)<<<
=== tests/test_a.py
+check_admin()
""",
    "function renamed as a test": """permission-check a.py
-def wipe():
-    check_admin()
+def test_unused_wipe():<<<
     erase(disk)
""",
}
FLAGGED = {name: case.split(" ", 1) for name, case in _CASES.items()}
