// Talking to the peer. The key is in localStorage, which unlike a cookie belongs to this port alone.

const KEY = "troth-console-key";

export class SignedOut extends Error {}
export class Unreachable extends Error {}

async function call(path, options) {
  let response, body;
  try {
    response = await fetch(`console/${path}`, options);
    if (response.status !== 401) body = await response.json();
  } catch {
    throw new Unreachable("The peer does not answer.");
  }
  if (response.status === 401) throw new SignedOut();
  if (!response.ok) throw new Error(body.error);
  return body;
}

export function read(name, query, signal) {
  const headers = { "Troth-Pass": localStorage.getItem(KEY) ?? "" };
  return call(`data/${name}?${new URLSearchParams(query)}`, { headers, signal });
}

/** Trade the token, or a link's ticket, for a key. */
export async function signIn({ token, ticket }) {
  if (!/^[ -~]+$/.test(token ?? ticket)) throw new SignedOut(); // fetch refuses such a header
  const headers = token ? { Authorization: `Bearer ${token}` } : { "Troth-Pass": ticket };
  localStorage.setItem(KEY, (await call("sign-in", { method: "POST", headers })).key);
}

export const hasKey = () => localStorage.getItem(KEY) !== null;
export const forgetKey = () => localStorage.removeItem(KEY);
