// Serves oidc-provider with one client. Its page signs in any subject, with the claims that are typed there.

import { generateKeyPairSync } from "node:crypto";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [port, callback, secret] = process.argv.slice(1);
const issuer = `http://localhost:${port}`; // For a browser, this is another site than 127.0.0.1.
const accounts = new Map();
const PAGE = `<!DOCTYPE html><title>Provider</title><link rel="icon" href="data:,">
  <form method="post">
    <label>Subject <input name="subject"></label>
    <label>ID token <input name="id_token" value="{}"></label>
    <label>Userinfo <input name="userinfo" value="{}"></label>
    <button>Allow</button> <button name="refuse">Refuse</button>
  </form>`;

const provider = new Provider(issuer, {
  clients: [{ client_id: "scheduler-ui", client_secret: secret, redirect_uris: [callback] }],
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  pkce: { required: () => true },
  claims: { openid: ["sub"], profile: ["preferred_username", "groups"], email: ["email"] },
  conformIdTokenClaims: false, // Lets the ID token hold claims too.
  findAccount: (context, sub) => ({ accountId: sub, claims: (use) => ({ ...JSON.parse(accounts.get(sub).get(use)), sub }) }),
  // The stock pages load fonts from the internet.
  features: { devInteractions: { enabled: false } },
  renderError: (context, details) => { context.body = details; },
});

async function decide(form) {
  if (form.has("refuse")) return { error: "access_denied", error_description: "The user <b>refused</b>." };
  const accountId = form.get("subject");
  accounts.set(accountId, form);
  const grant = new provider.Grant({ accountId, clientId: "scheduler-ui" });
  grant.addOIDCScope("openid profile email");
  return { login: { accountId }, consent: { grantId: await grant.save() } };
}

provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) {
    await next();
  } else if (context.method === "GET") {
    context.body = PAGE;
  } else {
    const result = await decide(new URLSearchParams(await text(context.req)));
    context.status = 303;
    context.redirect(await provider.interactionResult(context.req, context.res, result));
  }
});

provider.listen(Number(port), "127.0.0.1", () => console.log(`ready ${issuer}`));
