// Keeps VS Code's window open in Chromium until the probe extension has finished, then prints
// the probe's report and the MCP server's log as JSON. VS Code's MCP client runs in the window.
// Usage: node window.mjs CHROMIUM URL REPORT
import fs from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { chromium } from "playwright-core";

const [executablePath, url, reportFile] = process.argv.slice(2);
const deadline = Date.now() + 240_000;

// This runs in the page, which keeps its logs in IndexedDB.
async function readServerLog() {
  const done = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  const database = await done(indexedDB.open("vscode-web-db"));
  const store = database.transaction("vscode-logs-store").objectStore("vscode-logs-store");
  const [names, files] = await Promise.all([done(store.getAllKeys()), done(store.getAll())]);
  database.close();
  const logs = files.filter((_, index) => names[index].includes("mcpServer."));
  return logs.map((bytes) => new TextDecoder().decode(bytes)).join("");
}

async function until(condition) {
  while (!(await condition())) {
    if (Date.now() > deadline) return false;
    await pause(200);
  }
  return true;
}

const browser = await chromium.launch({ executablePath, timeout: 0, args: ["--disable-gpu"] });
try {
  const page = await browser.newPage();
  await page.goto(url, { timeout: 0 });
  const log = () => page.evaluate(readServerLog);
  // The log is saved late, so it is whole only once it tells of the stop.
  const finished =
    (await until(() => fs.existsSync(reportFile))) &&
    (await until(async () => /Stopping server.*state: Stopped/s.test(await log())));
  const report = fs.existsSync(reportFile) ? JSON.parse(fs.readFileSync(reportFile)) : {};
  console.log(JSON.stringify({ ...report, finished, log: await log() }));
} finally {
  await browser.close();
}
