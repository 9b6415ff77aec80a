// The two ways in: a link that works once, and a pasted token.

import { TOKEN_KEY, request } from "./api.js";
import { el, setTitle } from "./dom.js";
import { logo } from "./frame.js";
import { code, field, notice, whileBusy } from "./widgets.js";

/** If the address holds a code, takes it out of the history and trades it for a token. */
export async function redeemLink() {
  const [, linkCode] = /^#sign-in=(.*)/.exec(location.hash) ?? [];
  if (linkCode === undefined) return;
  history.replaceState(null, "", "/#/");
  const response = await request(
    "/sign-in",
    { method: "POST", body: JSON.stringify({ code: linkCode }) },
    null,
  );
  localStorage.setItem(TOKEN_KEY, (await response.json()).token);
}

/**
 * @param {string} problem
 * @param {() => void} signedIn
 */
export function signInView(problem, signedIn) {
  setTitle("Sign in");
  const input = el("input", {
    type: "password",
    name: "token",
    required: true,
    autocomplete: "off",
  });
  const send = el("button", "button primary", "Sign in");
  const errors = el(
    "div",
    "slot",
    problem && notice("warn", "Please sign in again", el("p", "", problem)),
  );
  const form = el(
    "form",
    "card stack padded",
    el("h1", "", "Sign in"),
    el(
      "p",
      "muted",
      "Run ",
      code("agent-vault open"),
      " for a link that signs you in, or paste a token.",
    ),
    field("Token", input, "It stays in this browser until you sign out."),
    errors,
    send,
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(send, errors, "Could not sign in", async () => {
      const token = input.value.trim();
      if (!/^[!-~]+$/.test(token))
        throw new Error("That is not a token: it has spaces or unusual characters.");
      await request("/whoami", {}, token);
      localStorage.setItem(TOKEN_KEY, token);
      signedIn();
    });
  });
  return el("main", "sign-in", el("div", "brand", logo(), "Agent Vault"), form);
}
