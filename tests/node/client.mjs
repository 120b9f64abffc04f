// Calls every tool with a TypeScript SDK client, cancels one more call, and prints what it saw.
// Usage: node client.mjs 1|2 http URL   (with TOKEN set)   or   node client.mjs 1|2 stdio COMMAND...
const [major, transportName, target, ...args] = process.argv.slice(2);
const sdk =
  major === "1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/stdio.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      }
    : {
        ...(await import("@modelcontextprotocol/client")),
        ...(await import("@modelcontextprotocol/client/stdio")),
      };

const transport =
  transportName === "http"
    ? new sdk.StreamableHTTPClientTransport(new URL(target), {
        requestInit: { headers: { Authorization: `Bearer ${process.env.TOKEN}` } },
      })
    : new sdk.StdioClientTransport({ command: target, args });
const client = new sdk.Client(
  { name: "typescript-test", version: "1" },
  major === "1" ? {} : { versionNegotiation: { mode: "auto" } },
);
const callTool = (params, options) =>
  major === "1" ? client.callTool(params, undefined, options) : client.callTool(params, options);

await client.connect(transport);
const seen = { revision: client.getNegotiatedProtocolVersion?.(), answers: {}, progress: [], errors: [] };
client.onerror = (error) => seen.errors.push(error.message);
seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
for (const name of ["perplexity_ask", "perplexity_search", "perplexity_research"]) {
  const onprogress = ({ message }) => seen.progress.push(message);
  const result = await callTool({ name, arguments: { query: "Tides?" } }, { onprogress });
  seen.answers[name] = result.content[0].text;
}

for (let repeat = 0; repeat < 10; repeat++) {
  const onprogress = ({ message }) => seen.progress.push(message);
  await callTool({ name: "perplexity_history", arguments: {} }, { onprogress });
}
client.onerror = undefined; // progress may well follow a cancellation

const stop = new AbortController();
const onprogress = ({ message }) => message.startsWith("Searching") && stop.abort();
const slowCall = { name: "perplexity_reason", arguments: { query: "Never mind" } };
seen.cancelled = await callTool(slowCall, { signal: stop.signal, onprogress }).then(
  () => false,
  () => stop.signal.aborted,
);
console.log(JSON.stringify(seen));

// Stay connected until told, so that it is the cancellation and not a hang-up that stops the run.
process.stdin.on("end", () => client.close()).resume();
