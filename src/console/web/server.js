// Calls to the node that served the page.

// A value can be 100 MiB.
const MAX_REPLY_BYTES = 32 << 20;

export async function view(name, query = {}) {
  const reply = await fetch(`console/${name}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(15000) });
  const body = await reply.json();
  if (!reply.ok) throw new Error(body.message);
  return body;
}

// The lines of a statement's reply. The last is "done", "error", or "more" if the rest was left unread.
export async function statement(request, { maxLines, signal }) {
  const lines = [];
  try {
    const reply = await fetch("v1/hql", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(request),
      signal,
    });
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let partial = "", received = 0; ; ) {
      const { value, done } = await reader.read();
      if (done) throw new Error("the reply was cut short");
      received += value.length;
      const parts = value.split("\n");
      parts[0] = partial + parts[0];
      partial = parts.pop();
      for (const part of parts) lines.push(JSON.parse(part));
      const isOver = ["done", "error"].includes(lines.at(-1)?.type);
      if (isOver && lines.length <= maxLines + 1) return lines;
      if (lines.length > maxLines || received > MAX_REPLY_BYTES) {
        reader.cancel().catch(() => {});
        return [...lines.slice(0, maxLines), { type: "more" }];
      }
    }
  } catch (error) {
    const cause = signal.aborted ? "Stopped" : `The node did not finish its answer (${error.message})`;
    return [...lines, { type: "error", message: `${cause}. A change may or may not have been made.` }];
  }
}
