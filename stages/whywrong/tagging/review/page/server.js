// Requests to the server that served this page.

import { byId } from "./dom.js";

async function send(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(`api/${path}`, { headers, ...options }).catch(() => {
    throw new Error("The server does not answer. Is whywrong review still running?");
  });
  if (response.status === 401) {
    await askForToken();
    return send(path, body);
  }
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
    const message = Array.isArray(detail) ? detail.map((fault) => fault.msg).join(" ") : detail;
    throw Object.assign(new Error(message), { status: response.status });
  }
  return response;
}

async function askForToken() {
  const dialog = byId("token-dialog");
  byId("token").value = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  sessionStorage.token = byId("token").validity.valid ? byId("token").value : "";
}

export const ask = async (path, body) => (await send(path, body)).json();

export async function download(path) {
  const response = await send(path);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return name;
}
