// The JSON API. The key goes in a header, never a cookie, so no other site can act with it.

const STORAGE_KEY = "murphy.key";

export const isSignedIn = () => sessionStorage.getItem(STORAGE_KEY) !== null;
export const storeKey = (key) => sessionStorage.setItem(STORAGE_KEY, key);
export const clearKey = () => sessionStorage.removeItem(STORAGE_KEY);

export function createProblemError(problem) {
  return Object.assign(new Error(problem.detail), { problem: { errors: [], ...problem } });
}

/** Returns the response's JSON. A failure throws an Error whose `problem` is the problem document. */
export async function callApi(method, path, body, key = sessionStorage.getItem(STORAGE_KEY)) {
  const headers = { Authorization: `Bearer ${key}` };
  if (body !== undefined) headers["Content-Type"] = "application/json";
  let response, text;
  try {
    response = await fetch(path, { method, headers, body: JSON.stringify(body), cache: "no-store" });
    text = await response.text();
  } catch {
    throw createProblemError({ status: 0, title: "No connection", detail: "The server did not respond." });
  }
  if (response.ok) return text ? JSON.parse(text) : null;
  if (response.status === 401 && key === sessionStorage.getItem(STORAGE_KEY)) {
    clearKey();
    dispatchEvent(new Event("signedout"));
  }
  if (response.headers.get("Content-Type")?.includes("json")) throw createProblemError(JSON.parse(text));
  const { status, statusText } = response;
  throw createProblemError({ status, title: statusText, detail: `The server responded with status ${status}.` });
}
