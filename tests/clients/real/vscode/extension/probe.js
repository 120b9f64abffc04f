// Starts the MCP server in VS Code, lists its tools, asks one question and stops it.
// What it saw goes to the file that PROBE_REPORT names.
const fs = require("node:fs");
const { setTimeout: pause } = require("node:timers/promises");
const vscode = require("vscode");

const { executeCommand } = vscode.commands;
const mcpTools = () => vscode.lm.tools.map(({ name }) => name).filter((name) => /^mcp_/.test(name));

async function probe() {
  // VS Code reads mcp.json some time after it starts, and tells extensions nothing of that.
  while (!mcpTools().length) {
    await executeCommand("workbench.mcp.startServer", "*", { waitForLiveTools: true });
    await pause(200);
  }
  const ask = mcpTools().find((name) => name.endsWith("_perplexity_ask"));
  const result = ask && (await vscode.lm.invokeTool(ask, { input: { query: "Tides?" } }));
  return { tools: mcpTools(), answer: result?.content.map((part) => part.value) };
}

exports.activate = async () => {
  const report = await probe().catch((error) => ({ failure: error.stack }));
  await executeCommand("workbench.mcp.stopServer", "mcp.config.usrremote.perplexity");
  // The rename keeps the reader from seeing half a report.
  const file = process.env.PROBE_REPORT;
  fs.writeFileSync(`${file}.part`, JSON.stringify(report));
  fs.renameSync(`${file}.part`, file);
};
