const STOPPED = "the server has stopped: run fastpam review again, and open the address that it prints";

async function request(route, options) {
  const response = await fetch(new URL(`api/${route}`, import.meta.url), options).catch(() => {
    throw new Error(STOPPED);
  });
  if (response.ok) return response;
  const answer = await response
    .json()
    .catch(() => ({ error: response.status === 403 ? STOPPED : response.statusText }));
  throw Object.assign(new Error(answer.error), { stale: answer.stale });
}

/** Values that are null are left out, and a list repeats its name. */
export function ask(route, values = {}) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one]));
  return request(`${route}?${new URLSearchParams(pairs)}`);
}

export const get = async (route, values) => (await ask(route, values)).json();

export async function post(route, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(route, options)).json();
}
