// Calls the /v1 API as the person who is signed in, and shows what goes wrong.

export const UNREACHABLE = "The server does not answer. Check your connection, and try again.";

/** Gives the answer's JSON, or throws an Error whose message is fit to show. */
export async function call(method, path, body) {
  return (await exchange(method, path, body)).answer;
}

/** As `call`, and gives the headers too. */
export async function exchange(method, path, body) {
  let response, text;
  try {
    const headers = { "Content-Type": "application/json" };
    response = await fetch(path, { method, headers, body: JSON.stringify(body) });
    text = await response.text();
  } catch {
    throw new Error(UNREACHABLE);
  }
  return { answer: answerOf(response.status, text), headers: response.headers };
}

export function answerOf(status, text) {
  if (status === 401) {
    location.reload(); // The gate then asks for a key, and comes back here.
    throw new Error("You are signed out.");
  }
  let answer = null;
  try {
    answer = JSON.parse(text);
  } catch {
    // A 204 has no body, and a proxy may answer in HTML.
  }
  if (status < 400) return answer;
  const message = answer?.detail ?? `The server answered ${status}. Try again.`;
  throw Object.assign(new Error(message), { code: answer?.code });
}

/** Messages put the names of options in backticks. */
export function write(element, message) {
  const parts = message.split(/`([\w .:=/-]{1,60})`/).map((part, index) =>
    index % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part,
  );
  element.replaceChildren(...(message ? parts : []));
}

/** For trouble that belongs to no form. An empty message takes it away. */
export function showTrouble(message) {
  write(document.getElementById("trouble"), message);
}
