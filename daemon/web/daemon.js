// The dashboard's way to harrowd. Every failure becomes an Error whose message a person can act on.
const PATIENCE_MS = {GET: 3000, PATCH: 30000, POST: 30000, DELETE: 30000};

const BY_STATUS = {
    401: 'harrowd wants its token: reload the page, and give it as the password',
    502: 'the proxy cannot reach harrowd',
    503: 'the proxy cannot reach harrowd',
    504: 'the proxy got no answer from harrowd',
};

/** How many replies this page has had, so that they can be left out of the daemon's traffic. */
export let replyCount = 0;

// A page that was opened as user:password@host may not fetch a relative address.
const addressOf = path => new URL(path, location.origin + location.pathname);

async function exchange(method, path, body) {
    try {
        const signal = AbortSignal.timeout(PATIENCE_MS[method]);
        const response = await fetch(addressOf(path), {method, body: JSON.stringify(body), signal, cache: 'no-store'});
        return [response, await response.text()];
    } catch (error) {
        throw new Error(error.name === 'TimeoutError' ? 'harrowd does not answer' : 'harrowd cannot be reached', {cause: error});
    }
}

/** Returns JSON as a value, and anything else as text. The Error for a refusal has its `status`. */
export async function call(method, path, body) {
    const [response, text] = await exchange(method, path, body);
    const {ok, status, headers} = response;
    const result = headers.get('Content-Type') === 'application/json' ? JSON.parse(text) : text;
    replyCount++;
    if (ok) return result;
    throw Object.assign(new Error((status !== 401 && result.error) || BY_STATUS[status] || `the answer was ${status}`), {status});
}

/** Returns a `call` whose requests wait for each other, so that an older reading cannot arrive after a change and hide it. */
export function callsInTurn() {
    let latest;
    return (...request) => (latest = Promise.allSettled([latest]).then(() => call(...request)));
}
