// tsc finds undefined names and wrong types. These rules find what it lets pass.

const MISTAKES = [
  "array-callback-return",
  "eqeqeq",
  "no-cond-assign",
  "no-constant-binary-expression",
  "no-constant-condition",
  "no-dupe-else-if",
  "no-duplicate-case",
  "no-duplicate-imports",
  "no-empty",
  "no-eval",
  "no-fallthrough",
  "no-implied-eval",
  "no-irregular-whitespace",
  "no-misleading-character-class",
  "no-new-func",
  "no-self-compare",
  "no-shadow",
  "no-throw-literal",
  "no-unreachable",
  "no-unsafe-finally",
  "no-unused-private-class-members",
  "no-unused-vars",
  "no-useless-assignment",
  "no-useless-escape",
  "no-var",
  "prefer-const",
  "no-console",
];

// Text from a task must never be read as markup.
const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  {
    files: ["services/gateway/web/*.js"],
    rules: {
      ...Object.fromEntries(MISTAKES.map((name) => [name, "error"])),
      "no-restricted-properties": ["error", ...MARKUP.map((property) => ({ property }))],
    },
  },
];
