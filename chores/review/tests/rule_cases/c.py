"""The cases of the rules for C and C++."""


def c(body, parameters="int argc, char **argv"):
    return f"int f({parameters}) {{\n{body}\n}}"


CASES = {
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
    "unchecked-length.c": (
        "c",
        [
            c("int n = ntohs(h->size);\nmemcpy(to, from, n);"),
            c("int n;\nfread(&n, 4, 1, in);\nfread(to, 1, n, in);"),
        ],
        [
            c(
                "int n = ntohs(h->size);\nif (n > sizeof(to)) return 1;\nmemcpy(to, from, n);"
            )
        ],
    ),
    "integer-overflow.c-allocation": (
        "c",
        [c("p = malloc(width * height);")],
        [
            c("p = malloc(4 * sizeof(int));"),
            c("if (width > SIZE_MAX / height) return 1;\np = malloc(width * height);"),
        ],
    ),
    "off-by-one.c": (
        "c",
        [
            c("b[sizeof(b)] = 0;"),
            c("p = malloc(strlen(t));\nstrcpy(p, t);"),
            c("n = read(in, b, sizeof(b));\nb[n] = 0;"),
        ],
        [c("b[sizeof(b) - 1] = 0;"), c("p = malloc(strlen(t) + 1);\nstrcpy(p, t);")],
    ),
}
